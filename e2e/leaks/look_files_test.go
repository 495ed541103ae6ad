package leaks

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"parley/e2e/internal/harness"
	"parley/e2e/internal/walk"
)

// servedFiles returns the data files in an answer by seq, and says what is wrong with their framing.
func (r reader) servedFiles(a walk.Answer, in *conversation, faults walk.Report) map[int]string {
	files := map[int]string{}
	// Under hide, nothing is served that no round covers.
	owed := func(seq int) bool { return seq != in.Corrupt && (len(r.hidden) == 0 || seq <= in.consumed) }
	if a.Route == walk.FilesRoute {
		frames, err := harness.ParseFrames(a.Body)
		if err != nil {
			faults.Add(a.Request.String(), "%v", err)
		}
		for _, f := range frames {
			files[f.Seq] = string(f.Body)
			original := in.Data[f.Seq-1].Body
			if changed := !bytes.Equal(f.Body, original); f.Digest != harness.Digest(original) || changed && len(f.Withheld) == 0 {
				faults.Add(a.Route, "%s: this naming line does not say what was stored and withheld: %s", in.ID, f.Naming)
			}
			if bytes.Contains(f.Body, []byte(marker)) && !slices.Contains(f.Withheld, "secrets") {
				faults.Add(a.Route, "%s: a masked file does not list secrets as withheld: %s", in.ID, f.Naming)
			}
		}
		for seq := 1; seq <= len(in.Data); seq++ {
			if _, served := files[seq]; !served && owed(seq) && slices.Contains(a.Values["seq"], fmt.Sprint(seq)) {
				faults.Add(a.Route, "%s %d is left out", in.ID, seq)
			}
		}
		return files
	}
	var raw struct {
		Data struct{ Result harness.RawFiles }
	}
	if err := json.Unmarshal(a.Body, &raw); err != nil || len(raw.Data.Result.Files) == 0 {
		faults.Add(a.Route, "no files: %s", a)
	}
	for _, f := range raw.Data.Result.Files {
		switch {
		case f.Seq != nil && (!owed(*f.Seq) || !utf8.Valid(in.Data[*f.Seq-1].Body)): // GraphQL carries only text.
		case f.Body == nil:
			faults.Add(a.Route, "%s has no body", f.ID)
		case f.Seq != nil:
			files[*f.Seq] = *f.Body
		case r.getsKeys(a.Route) && *f.Body != string(in.Rounds[*f.Round-1].Body):
			faults.Add(a.Route, "%s is not as stored", f.ID)
		}
	}
	return files
}

// checkFile holds a served file to the stored one: if that is whole, it keeps its rows and has a right closing line.
func checkFile(served, stored string) error {
	whole := func(file string) (records int, ok bool) {
		before := file[:strings.LastIndex(strings.TrimSuffix(file, "\n"), "\n")+1]
		records = strings.Count(before, "\n") - 1
		return records, file == before+closingLine(records, before)
	}
	if want, ok := whole(stored); !ok {
		if _, ok := whole(served); ok {
			return errors.New("its damage no longer shows")
		}
	} else if got, ok := whole(served); !ok || got != want {
		return fmt.Errorf("it has %d of %d rows, and whether its closing line is right is %t", got, want, ok)
	}
	return nil
}

// A rebuilder rebuilds provider bodies from their records, in order, as a client does.
type rebuilder struct {
	bodies map[string]string // by record id
	pieces map[string]string // by digest
}

type servedPart struct {
	K, Encoding string
	Data        json.RawMessage
}

type manifest struct {
	Schema, SHA256 string
	Bytes, Depth   int
	Segments       []struct {
		Lit, Piece string
		Part       *int
		Copy       *struct {
			From, SHA256 string
			Len          int
		}
	}
}

// errBlanked is a record that has no manifest.
var errBlanked = errors.New("it has no manifest")

// rebuild returns as much of a body as it can, also with an error.
func (r rebuilder) rebuild(line string) (text string, err error) {
	var record struct {
		ID    string
		Parts []servedPart
	}
	var m manifest
	if json.Unmarshal([]byte(line), &record) != nil || len(record.Parts) == 0 ||
		json.Unmarshal(record.Parts[len(record.Parts)-1].Data, &m) != nil || m.Schema != "provider_body/1" {
		return "", errBlanked
	}
	for _, s := range m.Segments {
		switch {
		case s.Part != nil && *s.Part < len(record.Parts):
			text += record.Parts[*s.Part].bytes()
		case s.Copy != nil:
			base := r.bodies[s.Copy.From]
			if harness.Digest([]byte(base)) != s.Copy.SHA256 || s.Copy.Len > len(base) {
				err = fmt.Errorf("its base %s is not served as it says", s.Copy.From)
			}
			text += base[:min(len(base), s.Copy.Len)]
		default:
			text += s.Lit + r.pieces[s.Piece]
		}
	}
	if len(text) != m.Bytes || harness.Digest([]byte(text)) != m.SHA256 {
		return text, errors.New("it does not match its manifest")
	}
	r.bodies[record.ID] = text
	for _, part := range record.Parts[:len(record.Parts)-1] {
		r.pieces[harness.Digest(part.Data)] = string(part.Data)
	}
	return text, err
}

func (p servedPart) bytes() string {
	var text string
	if p.K != "unknown" || json.Unmarshal(p.Data, &text) != nil {
		return string(p.Data)
	}
	if p.Encoding == "base64" {
		decoded, _ := base64.StdEncoding.DecodeString(text) // The manifest's digest then differs.
		return string(decoded)
	}
	return text
}

// rebuildAll returns the bodies in a conversation's served files. Each that rebuilds as stored
// must rebuild as served, unless this reader cannot be shown it at all.
func rebuildAll(r reader, c *conversation, files map[int]string, where string, faults walk.Report) (bodies []string) {
	b := rebuilder{map[string]string{}, map[string]string{}}
	for _, at := range c.Positions {
		line := ""
		if lines := strings.Split(files[at.Seq], "\n"); at.Row < len(lines) {
			line = lines[at.Row]
		}
		text, err := b.rebuild(line)
		if err != nil && at.Body != nil && (!errors.Is(err, errBlanked) || !r.mayBeRefused(at.Body)) {
			faults.Add(where, "the body at %s %d/%d does not rebuild, since %v", c.ID, at.Seq, at.Row, err)
		}
		bodies = append(bodies, text)
	}
	return bodies
}
