package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"parley/shared/format/sessiondata"
)

// ExportedFile is a stored file.
type ExportedFile struct {
	Instance string
	// File is its served name, which came from its sender and is not safe as a path.
	File          string
	Format, Owner string
	Number, Bytes int64
	Digest        string
	// OtherCopies are the digests of later files that have the same number.
	OtherCopies []string `json:"other_copies"`
	// Error says why there is no Body.
	Error string
	// Body has the Digest, and is valid only during the call that receives it.
	Body []byte `json:"-"`
}

// Export gives each of the selected files to use. The Conversation may be empty. It
// fails unless the service says that it has sent them all.
func (c *Client) Export(ctx context.Context, s Selector, use func(*ExportedFile) error) error {
	params := s.params()
	params.Set("conversation", s.Conversation)
	stream, err := c.Open(ctx, "/api/v1/export", params, "*/*")
	if err != nil {
		return err
	}
	defer stream.Close()
	in := bufio.NewReader(stream)
	var buf bytes.Buffer
	for files := 0; ; files++ {
		var frame exportFrame
		switch err := frame.read(in, &buf); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the answer was cut short")
		case err != nil:
			return err
		case frame.End && frame.Files != files:
			return fmt.Errorf("the service sent %d files, and %d came", frame.Files, files)
		case frame.End:
			return nil
		}
		if err := use(&frame.ExportedFile); err != nil {
			return err
		}
	}
}

// exportFrame is a file, or the trailer.
type exportFrame struct {
	ExportedFile
	End   bool
	Files int
}

func (f *exportFrame) read(in *bufio.Reader, buf *bytes.Buffer) error {
	line, err := in.ReadBytes('\n')
	if err != nil {
		return err
	}
	if err := json.Unmarshal(line, f); err != nil {
		return fmt.Errorf("the answer is not an export: %w", err)
	}
	if f.End || f.Error != "" {
		return nil
	}
	buf.Reset()
	if _, err := io.CopyN(buf, in, f.Bytes); err != nil {
		return err
	}
	if f.Body = buf.Bytes(); len(f.Body) > 0 && !bytes.HasSuffix(f.Body, []byte("\n")) {
		if _, err := in.Discard(1); err != nil {
			return err
		}
	}
	if digest := sessiondata.Digest(f.Body); digest != f.Digest {
		return fmt.Errorf("%s came with the digest %s, not %s", f.File, digest, f.Digest)
	}
	return nil
}
