package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/term"
)

// ErrInterrupted is Ctrl-C, which sends no signal while input is hidden.
var ErrInterrupted = errors.New("interrupted")

// ReadHidden returns up to limit bytes of input. On a terminal it asks for them on c, and
// reads without an echo up to Enter, or to the end of a pasted PEM block. Ctrl-C gives
// ErrInterrupted.
func (c *Console) ReadHidden(ctx context.Context, in *os.File, question string, limit int64) ([]byte, error) {
	read := io.ReadAll
	if fd := int(in.Fd()); term.IsTerminal(fd) {
		// The echo stays off between lines, where the rest of a paste arrives.
		before, err := term.MakeRaw(fd)
		if err != nil {
			return nil, err
		}
		defer fmt.Fprintln(c)
		defer func() { _ = term.Restore(fd, before) }() // It fails only if the terminal has gone.
		fmt.Fprint(c, question)
		read = readTyped
	}
	var text []byte
	done := make(chan error, 1)
	// A read of standard input cannot be interrupted, so this goroutine may never end.
	go func() {
		var err error
		text, err = read(io.LimitReader(in, limit))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		return text, err
	}
}

// readTyped takes all lines of a paste, which the shell would otherwise run.
func readTyped(in io.Reader) (text []byte, err error) {
	const ctrlC, ctrlD, ctrlU, del = 3, 4, 21, 127
	for chunk := make([]byte, 4096); ; {
		n, err := in.Read(chunk)
		for _, b := range chunk[:n] {
			switch b {
			case ctrlC:
				return nil, ErrInterrupted
			case ctrlD:
				return text, nil
			case ctrlU:
				text = nil
			case del, '\b':
				_, size := utf8.DecodeLastRune(text)
				text = text[:len(text)-size]
			default:
				text = append(text, b)
			}
		}
		entered := bytes.HasSuffix(text, []byte("\r")) || bytes.HasSuffix(text, []byte("\n"))
		switch {
		case err == io.EOF, entered && bytes.Count(text, []byte("-----BEGIN")) <= bytes.Count(text, []byte("-----END")):
			return text, nil
		case err != nil:
			return nil, err
		}
	}
}
