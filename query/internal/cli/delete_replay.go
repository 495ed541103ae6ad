package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/audit"
	"parley/shared/lifecycle"
	"parley/shared/store"
	"parley/shared/store/connect"
)

// declareReplay follows declareForRemoval, whose selector these flags do without.
func (c *deleteCommand) declareReplay(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.list, "list", false, "print past deletions, of all services or of --service, and delete nothing")
	cmd.Flags().StringVar(&c.replay, "replay", "", "apply the deletions in a `file` that --list printed; - is standard input")
	selects := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch replays := c.replay != ""; {
		case !c.list && !replays:
			return selects(cmd, args)
		case c.list && (replays || c.selector.instance != "" || c.selector.conversation != ""):
			return errors.New("--list takes no --instance, --conversation or --replay")
		case replays && c.selector != (selectorFlags{}):
			return errors.New("--replay takes a file, and no --service, --instance or --conversation")
		}
		return takes()(cmd, args)
	}
}

// printList only reads the store, so it works on one that is full, or on a backup.
func (c *deleteCommand) printList(ctx context.Context) error {
	s, err := c.store.open(ctx, connect.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer s.Close()
	decided, err := lifecycle.ReadDecided(ctx, s, c.selector.service)
	if err != nil {
		return err
	}
	list := decided.Deletions()
	if len(list) == 0 {
		if err := c.selector.unknownSender(ctx, s); err != nil {
			return err
		}
		fmt.Fprintln(c.log, "There is no deletion.")
	}
	out := bufio.NewWriter(c.out)
	for _, d := range list {
		fmt.Fprintln(out, deletionLine(d))
	}
	return out.Flush()
}

// deletionLine is one line of JSON. The escapes that make it safe to show are JSON's own.
func deletionLine(d lifecycle.Deletion) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(d) // Strings always encode.
	return terminal.SafeLine(strings.TrimSpace(line.String()))
}

func (c *deleteCommand) replayFile(ctx context.Context) error {
	name, input := "standard input", os.Stdin
	if c.replay != "-" {
		file, err := os.Open(c.replay)
		if err != nil {
			return err
		}
		defer file.Close()
		name, input = c.replay, file
	}
	list, err := readDeletions(input)
	if err != nil {
		return withHint(fmt.Errorf("%s: %w", name, err), "Nothing was deleted. --replay takes the lines that 'parley delete --list' prints.")
	}
	run := audit.Event{Action: "delete", Asked: askedBy(list), Options: []string{"replay=" + c.replay}}
	return c.change(ctx, &c.store, c.audit, run, func(ctx context.Context, s auditedStore) error {
		if len(list) == 0 {
			fmt.Fprintf(c.out, "There is no deletion in %s.\n", terminal.SafeLine(name))
			return nil
		}
		plan, err := lifecycle.PlanReplay(ctx, s, list)
		if err != nil {
			return err
		}
		return c.carryOut(ctx, s, plan, func(progress lifecycle.Progress) error { return lifecycle.Replay(ctx, s, list, progress) }, func() {
			fmt.Fprintf(c.out, "Applied %s. Ingest rejects their files, also those that this store never had.\n", human.Count(len(list), "deletion"))
		})
	})
}

// askedBy names each deletion's conversation, or its sessions if it has none.
func askedBy(list []lifecycle.Deletion) (asked []audit.Asked) {
	for _, d := range list {
		if d.Conversation != "" {
			asked = append(asked, audit.Asked{Service: d.Service, Instance: d.Instance, Conversation: d.Conversation})
			continue
		}
		for _, session := range d.Sessions {
			asked = append(asked, audit.Asked{Service: d.Service, Instance: d.Instance, Session: session})
		}
	}
	return asked
}

// readDeletions fails at the first line that is no deletion.
func readDeletions(r io.Reader) (list []lifecycle.Deletion, err error) {
	// PowerShell's > writes UTF-16.
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		// Files that were joined may each have a BOM.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) == 0 {
			continue
		}
		d, err := parseDeletion(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		list = append(list, d)
	}
	return list, nil
}

func parseDeletion(line []byte) (d lifecycle.Deletion, err error) {
	// The decoder would put another character in the place of such a byte, and so change a name.
	if !utf8.Valid(line) || bytes.ContainsRune(line, 0) {
		return d, errors.New("it is not UTF-8; save the file as that")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&d); {
	case err != nil && bytes.ContainsAny(line, "“”"):
		return d, errors.New(`it has curly quotes in the place of "`)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return d, errors.New("it is cut short; each deletion is one line")
	case err != nil:
		return d, fmt.Errorf("it is no deletion: %s", strings.TrimPrefix(err.Error(), "json: "))
	case decoder.InputOffset() < int64(len(line)):
		return d, errors.New("something follows the deletion")
	case d.Service == "":
		return d, errors.New(`"service" is missing`)
	case d.Instance == "":
		return d, fmt.Errorf(`"instance" is missing; for all of them it is %q`, store.EveryInstance)
	case d.Conversation == "" && len(d.Sessions) == 0:
		return d, errors.New(`it names neither a "conversation" nor "sessions"`)
	case d.Sessions == nil:
		return d, errors.New(`"sessions" is missing, so the data files would stay`)
	case slices.Contains(d.Sessions, ""):
		return d, errors.New("a session's id is empty")
	}
	for _, name := range slices.Concat([]string{d.Service, d.Instance, d.Conversation}, d.Sessions) {
		if len(name) > store.MaxKeyBytes {
			return d, fmt.Errorf("the name %.40q… is longer than %d bytes", name, store.MaxKeyBytes)
		}
	}
	return d, nil
}
