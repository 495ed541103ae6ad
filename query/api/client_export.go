package api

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

// ExportedFile is one file of an export.
type ExportedFile struct {
	ExportHeader
	// Body matches the Digest. It is valid only during the call that receives it.
	Body []byte `json:"-"`
}

// Export calls use for each selected file. It fails unless the service's trailer
// confirms that all of them came.
func (c *Client) Export(ctx context.Context, request ExportRequest, use func(*ExportedFile) error) error {
	stream, err := c.Open(ctx, "/api/v1/export", Encode(request), "*/*")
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
	ExportTrailer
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
	f.Body = buf.Bytes()
	// The service adds a line break after a body that lacks one.
	if len(f.Body) > 0 && !bytes.HasSuffix(f.Body, []byte("\n")) {
		if _, err := in.Discard(1); err != nil {
			return err
		}
	}
	if digest := sessiondata.Digest(f.Body); digest != f.Digest {
		return fmt.Errorf("%s came with the digest %s, not %s", f.File, digest, f.Digest)
	}
	return nil
}
