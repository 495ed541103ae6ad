package withhold_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"parley/shared/format/sessiondata"
)

func TestRealBodiesRebuildAsStoredAndAsServed(t *testing.T) {
	dir := os.Getenv("PARLEY_CONFORMANCE")
	if dir == "" {
		t.Skip("PARLEY_CONFORMANCE names no folder of cases")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "root", "*", "provider_body", "*.sd"))
	if len(paths) == 0 {
		t.Fatalf("no provider bodies in %s", dir)
	}
	for _, path := range paths {
		stored, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		open, hiding, client := newFilter(t, ""), newFilter(t, both), newFilter(t, "")
		open.Hold(1, stored)
		hiding.Hold(1, stored)
		served, _ := serve(t, hiding, 1, stored)
		client.Hold(1, served)
		for row := int64(1); row <= int64(sessiondata.Lines(stored)-2); row++ {
			original, err1 := open.Body(t.Context(), 1, row)
			masked, err2 := hiding.Body(t.Context(), 1, row)
			received, err3 := client.Body(t.Context(), 1, row)
			if err1 != nil || err2 != nil || err3 != nil {
				t.Fatalf("%s row %d: %v, %v, %v", path, row, err1, err2, err3)
			}
			if !bytes.Equal(received.Bytes, masked.Bytes) || (masked.Withheld != nil) == bytes.Equal(original.Bytes, masked.Bytes) {
				t.Errorf("%s row %d is served as %s", path, row, received.Bytes)
			}
		}
	}
}
