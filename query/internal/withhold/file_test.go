package withhold_test

import (
	"bytes"
	"testing"

	"parley/query/internal/withhold"
	"parley/shared/format/sessiondata"
)

// serve returns a file's served bytes, having checked that they are as described,
// and the same when the file is too large to keep.
func serve(t testing.TB, f *withhold.Filter, seq int64, stored []byte) (served []byte, changed bool) {
	t.Helper()
	for _, keep := range []int64{0, withhold.KeepBytes} {
		f.SetKeepBytes(keep)
		file, err := f.File(t.Context(), seq, stored)
		if err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		if err := file.Write(t.Context(), &out); err != nil {
			t.Fatal(err)
		}
		if file.Bytes != int64(out.Len()) || file.Lines != int64(sessiondata.Lines(out.Bytes())) || file.Withheld != nil && file.Digest != sessiondata.Digest(out.Bytes()) {
			t.Fatalf("%d bytes in %d lines with the digest %s do not describe %q", file.Bytes, file.Lines, file.Digest, out.Bytes())
		}
		if file.Withheld != nil && file.Held() > keep {
			t.Fatalf("it holds %d bytes, more than %d", file.Held(), keep)
		}
		if keep > 0 && (!bytes.Equal(served, out.Bytes()) || changed != (file.Withheld != nil)) {
			t.Fatalf("kept it is %q, and rewritten %q", out.Bytes(), served)
		}
		served, changed = out.Bytes(), file.Withheld != nil
	}
	return served, changed
}
