package graph

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"strconv"
	"sync"
)

// placeholder is a scalar of any type, whose value is written only as the answer is sent.
// The library would hold a long text several times over, and spend a microsecond on each
// field of each row. So it lays the answer out with placeholders, and with one row for all.
type placeholder string

func (placeholder) ImplementsGraphQLType(string) bool { return true }

func (*placeholder) UnmarshalGraphQL(any) error { return errors.ErrUnsupported }

// content is what a placeholder stands for: a text, or a column of a list.
type content struct {
	text func(w *bufio.Writer) error
	// column appends the JSON of its value in one of the rows.
	column func(out []byte, row int) []byte
	rows   int
}

// placeholders holds the contents of one answer.
type placeholders struct {
	// mark begins each placeholder, and its number ends it. No stored string can foresee the mark.
	mark string

	mu       sync.Mutex
	contents []content
}

func newPlaceholders() *placeholders {
	return &placeholders{mark: rand.Text()}
}

func (p *placeholders) add(c content) placeholder {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.contents = append(p.contents, c)
	return placeholder(p.mark + strconv.Itoa(len(p.contents)-1))
}

// cut splits JSON around its first placeholder, whose content is nil if there is none.
func (p *placeholders) cut(data []byte) (before []byte, c *content, after []byte) {
	before, after, found := bytes.Cut(data, []byte(`"`+p.mark))
	if !found {
		return data, nil, nil
	}
	digits, after, _ := bytes.Cut(after, []byte(`"`))
	number, _ := strconv.Atoi(string(digits)) // add wrote them.
	return before, &p.contents[number], after
}

// fill writes JSON with each content in the place of its placeholder. A write that
// fails is reported by the next one, or by w's Flush.
func (p *placeholders) fill(w *bufio.Writer, data []byte) (err error) {
	for err == nil {
		before, c, after := p.cut(data)
		switch {
		case c == nil:
			_, err = w.Write(data)
			return err
		case c.text != nil:
			_, _ = w.Write(before)
			data, err = after, c.text(w)
		default:
			// A row holds only names and placeholders, so the nearest braces are its own.
			start, end := bytes.LastIndexByte(before, '{'), len(data)-len(after)+bytes.IndexByte(after, '}')+1
			_, _ = w.Write(data[:start])
			data, err = data[end:], p.repeat(w, data[start:end], c.rows)
		}
	}
	return err
}

// repeat writes the rows of a list, each laid out as this one.
func (p *placeholders) repeat(w *bufio.Writer, layout []byte, rows int) error {
	var names [][]byte
	var columns []*content
	for before, c, after := p.cut(layout); c != nil; before, c, after = p.cut(layout) {
		names, columns, layout = append(names, before), append(columns, c), after
	}
	for row := range rows {
		if row > 0 {
			_ = w.WriteByte(',')
		}
		for i, c := range columns {
			_, _ = w.Write(c.column(append(w.AvailableBuffer(), names[i]...), row))
		}
		if _, err := w.Write(layout); err != nil {
			return err
		}
	}
	return nil
}
