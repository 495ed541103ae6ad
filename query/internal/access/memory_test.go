package access

import (
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

func TestEachLaneAdmitsInTurnAndWithinItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMemoryLimiter(160)
		admitted, releases := make(chan string, 20), map[string]chan struct{}{}
		check := func(want ...string) {
			t.Helper()
			synctest.Wait()
			var got []string
			for len(admitted) > 0 {
				got = append(got, <-admitted)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		}
		ask := func(name string, bytes int64, want ...string) {
			t.Helper()
			done := make(chan struct{})
			releases[name] = done
			go func() {
				if release, err := m.Reserve(t.Context(), bytes); err == nil {
					admitted <- name
					select {
					case <-done:
					case <-t.Context().Done():
					}
					release()
				}
			}()
			check(want...)
		}
		end := func(name string, want ...string) {
			t.Helper()
			close(releases[name])
			check(want...)
		}

		ask("large", 100, "large")
		ask("oversize", 1000)
		ask("later", 11)
		for _, name := range []string{"a", "b", "c", "d"} {
			ask(name, 10, name)
		}
		ask("e", 1)
		end("large", "oversize")
		end("a", "e")
		end("oversize", "later")
	})
}
