package access

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	"parley/query/internal/cache"
	"parley/shared/format/sessiondata"
	"parley/shared/store"
	"parley/shared/store/storetest"
)

const flaggedInput = "You check every link."

// openRepeating opens a request that repeats flaggedInput, which a later file flags with more text.
func openRepeating(t *testing.T, more string, edit func(transcript *store.Upload)) (*Gate, func(use func(body string)) error) {
	request := `{"content":"Note: ` + flaggedInput + `"}`
	bodies := doubling(0) + fmt.Sprintf(
		`{"id":"q","parts":[{"k":"data","data":{"schema":"provider_body/1","role":"request","sha256":%q,"bytes":%d,"segments":[{"lit":%q}]}}]}`+"\n",
		sessiondata.Digest([]byte(request)), len(request), request)
	transcript := storetest.Upload(store.Sender{Service: "s", Instance: "i"}, store.SessionData, "c", 2,
		strings.Replace(doubling(0), "provider_body", "transcript", 1)+
			fmt.Sprintf(`{"flags":["system_prompt"],"parts":[{"text":%q},{"text":%q}]}`+"\n", flaggedInput, more))
	edit(&transcript)
	gate, c, files := openBodies(t, bodies, 64<<20, transcript)
	return gate, func(use func(string)) error {
		return c.Body(t.Context(), files[0], 1, func(body []byte, _ []string) error {
			use(string(body))
			return nil
		})
	}
}

func TestATranscriptIsReadOnceForAllRequests(t *testing.T) {
	gate, read := openRepeating(t, "", func(*store.Upload) {})
	gate.cache = cache.New(1<<20, nil)
	counted := &countingBodies{Reader: gate.store}
	gate.store = counted
	for range 3 {
		err := read(func(body string) {
			if body != `{"content":"Note: [withheld: system_prompt]"}` {
				t.Error(body)
			}
		})
		if err != nil || counted.bodies != 2 {
			t.Fatalf("%d files were read, %v", counted.bodies, err)
		}
	}
}

func TestHiddenTextsAreAdmittedAndLimited(t *testing.T) {
	var more strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&more, "%064d", i)
	}
	gate, read := openRepeating(t, more.String(), func(*store.Upload) {})
	gate.cache = cache.New(16<<20, nil)
	for range 2 { // The second read has the marks from the cache, and so reserves for no file.
		err := read(func(string) {
			if l := gate.memory.large; l.free.TryAcquire(l.limit - 6<<20) {
				t.Fatal("the read holds no memory for the marks")
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	gate.settings.MaxViewBytes = 4 << 20
	if err := read(func(body string) { t.Error(body) }); !errors.As(err, new(TooLargeError)) {
		t.Error(err)
	}
}

func TestARequestIsWithheldWhileATranscriptIsCorrupt(t *testing.T) {
	gate, read := openRepeating(t, "", func(u *store.Upload) { u.Digest = sessiondata.Digest(nil) })
	gate.cache = cache.New(1<<20, nil)
	for range 2 {
		if err := read(func(body string) { t.Error(body) }); !errors.As(err, new(WithheldError)) {
			t.Error(err)
		}
	}
}

// countingBodies counts the files that are read from a store.
type countingBodies struct {
	store.Reader
	bodies int
}

func (c *countingBodies) Bodies(ctx context.Context, files []store.File, w store.Window) iter.Seq2[store.Body, error] {
	c.bodies += len(files)
	return c.Reader.Bodies(ctx, files, w)
}
