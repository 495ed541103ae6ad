package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/storageroot"
	"parley/query/internal/cli/terminal"
	"parley/shared/format/wire"
	"parley/shared/store"
)

// maxNameBytes is the longest name that keeps its directories. A longer path could
// exceed the system's limit, so its slashes are replaced.
const maxNameBytes = 700

type exportCommand struct {
	*app
	query    queryFlags
	selector selectorFlags
	dir      string

	bar *terminal.Meter
	// writer is nil until the first file, so that a refusal leaves no directory.
	writer         *storageroot.Writer
	instances      map[string]bool
	files, corrupt int
	bytes          int64
}

func newExport(a *app) *cobra.Command {
	c := &exportCommand{app: a, bar: terminal.NewMeter(a.log), instances: map[string]bool{}}
	cmd := &cobra.Command{
		Use:   "export --service S [--instance I] [--conversation C] --out DIR",
		Short: "Write stored files to a directory, as the Sessionizer keeps them",
		Long: `Write stored files to a directory, byte for byte. With --instance, DIR is a
Sessionizer storage root; without it, DIR holds one for each instance. 'parley push'
sends a root to another Parley. An interrupted export is finished by running it again.
It needs a token that can reveal.`,
		Example: `  parley export --service 'Claude Code' --instance me@laptop --out ./data
  parley export --service 'Claude Code' --conversation 0f3c9a --out ./incident`,
		Args: cobra.MatchAll(takes(), func(*cobra.Command, []string) error {
			if c.selector.service == "" || c.dir == "" {
				return errors.New("--service and --out are required")
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	c.selector.declare(cmd)
	cmd.Flags().StringVar(&c.dir, "out", "", "the `directory` to write to, made if need be")
	settings(cmd, c.query.declare)
	return cmd
}

func (c *exportCommand) run(ctx context.Context) error {
	client, err := c.query.client()
	if err != nil {
		return err
	}
	c.selector.conversation, _, err = c.lookUp(ctx, client, c.selector.filter(), c.selector.conversation)
	if err != nil {
		return err
	}
	err = client.Export(ctx, api.ExportRequest{Service: c.selector.service, Instance: c.selector.instance, Conversation: c.selector.conversation}, c.write)
	c.bar.Clear()
	if c.writer != nil {
		err = errors.Join(err, c.writer.Close())
	}
	switch {
	case err != nil && c.files > 0:
		return withHint(fmt.Errorf("the export stopped after %s: %w", human.Count(c.files, "file"), err), "Run it again to finish.")
	case err != nil:
		return err
	case c.corrupt > 0:
		return fmt.Errorf("%s could not be exported, and %s could", human.Count(c.corrupt, "file"), human.Number(c.files))
	case c.files == 0:
		return c.selector.explain(ctx, client, c.selector.conversation, c.selector.nothingStored())
	}
	fmt.Fprintf(c.out, "Exported %s (%s). To send them to another Parley:\n", human.Count(c.files, "file"), human.Size(c.bytes))
	for _, instance := range slices.Sorted(maps.Keys(c.instances)) {
		root := filepath.Join(c.dir, c.rootOf(instance))
		fmt.Fprintln(c.out, terminal.SafeLine(fmt.Sprintf("  parley push %s --service %s --instance %s", shellWord(root), shellWord(c.selector.service), shellWord(instance))))
	}
	return nil
}

func (c *exportCommand) write(f *api.ExportedFile) (err error) {
	if f.Error != "" {
		c.corrupt++
		c.note("%s", f.Error)
		return nil
	}
	if c.writer == nil {
		c.writer, err = storageroot.Create(c.dir)
		if err != nil {
			return err
		}
	}
	if err := c.place(f); err != nil {
		return err
	}
	for _, digest := range f.OtherCopies {
		c.note("%s is the first of several copies. The one with the digest %s is not exported.", f.File, digest)
	}
	c.instances[f.Instance] = true
	c.files++
	c.bytes += f.Bytes
	c.bar.Show(0, 0, fmt.Sprintf("Exported %s, %s", human.Count(c.files, "file"), human.Size(c.bytes)))
	return nil
}

// place writes a file under its served name, or as near to it as is safe and free.
func (c *exportCommand) place(f *api.ExportedFile) error {
	root, name := c.rootOf(f.Instance), storageroot.SessionName(f.File)
	switch {
	case len(f.File) > maxNameBytes:
		name = storageroot.Flatten(f.File)
	case f.Format == string(store.SessionFlow) && f.FormatVersion == "":
		name = storageroot.SafeName(f.File)
	}
	write := func() error { return c.writer.Write(path.Join(root, name), f.Body) }
	err := write()
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) {
		name = storageroot.Flatten(f.File)
		c.note("%s and another file's name cannot both be paths, so it is written as %s.", f.File, path.Join(root, name))
		err = write()
	}
	if errors.Is(err, fs.ErrExist) {
		taken := path.Join(root, name)
		name = storageroot.SafeName(withDigest(name, f.Digest))
		c.note("%s holds other bytes, so this file is written as %s.", taken, path.Join(root, name))
		err = write()
	}
	if err != nil || f.FormatVersion == "" {
		return err
	}
	return c.writer.Describe(root, storageroot.Opaque{
		Name: f.File, Path: name, Session: f.Owner, Opaque: wire.Opaque{Version: f.FormatVersion, Kind: f.Kind},
	}, f.Body)
}

// rootOf returns the directory under DIR that is an instance's root: a single
// segment, which no other instance has.
func (c *exportCommand) rootOf(instance string) string {
	if c.selector.instance != "" {
		return ""
	}
	return storageroot.SessionName(strings.NewReplacer("%", "%25", "/", "%2F").Replace(instance))
}

// withDigest makes a name distinct, and keeps its number where a push looks for it:
// at the start of a round's name and at the end of a data file's.
func withDigest(name, digest string) string {
	dir, base := path.Split(name)
	if dir == "" {
		return storageroot.Flatten(digest + base)
	}
	if stem, isRound := strings.CutSuffix(base, ".sf"); isRound {
		return fmt.Sprintf("%s%s-%.12s.sf", dir, stem, digest)
	}
	return fmt.Sprintf("%s%.12s-%s", dir, digest, base)
}

func (c *exportCommand) note(format string, args ...any) {
	c.bar.Clear()
	fmt.Fprintln(c.log, terminal.SafeLine(fmt.Sprintf(format, args...)))
}
