package panics_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"parley/shared/panics"
)

func TestAPanicBecomesAnErrorWithItsStack(t *testing.T) {
	var caught *panics.Error
	err := panics.Catch(func() error { panic("boom") })
	if !errors.As(err, &caught) || caught.Value != "boom" || !strings.Contains(string(caught.Stack), t.Name()) {
		t.Errorf("got %#v", err)
	}
	if err := panics.Catch(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v in place of the function's own error", err)
	}
}
