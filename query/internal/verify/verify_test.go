package verify

import (
	"errors"
	"strings"
	"testing"

	"parley/query/internal/view"
	"parley/query/internal/withhold"
	"parley/shared/format/providerbody"
)

func TestRecipesCountAsMemory(t *testing.T) {
	file := `{"h":1,"schema":"sd/1","kind":"provider_body","dialect":"d","src":".","session":"s"}
{"id":"a","parts":[` + strings.Repeat(`{"data":1},`, 20_000) + `{"k":"data","data":{"schema":"provider_body/1","role":"request"}}]}`
	c := checker{builder: view.NewBuilder(withhold.Names{}, 1<<20)}
	if c.addData(view.Source{Number: 1, Body: []byte(file)}); c.builder.Err() == nil {
		t.Error("20,000 parts fit in 1 MiB")
	}
}

func TestTheLargestBodyCountsAsMemoryBeforeItIsRebuilt(t *testing.T) {
	const file = `{"h":1,"schema":"sd/1","kind":"provider_body","dialect":"d","src":".","session":"s"}
{"id":"a","parts":[{"k":"data","data":{"schema":"provider_body/1","role":"request","bytes":2000000}}]}
`
	for memory, want := range map[int64]error{1 << 20: view.ErrTooLarge, 4 << 20: nil} {
		c := checker{builder: view.NewBuilder(withhold.Names{}, memory)}
		c.addData(view.Source{Number: 1, Body: []byte(file)})
		if err := c.checkBodies(t.Context(), providerbody.DefaultBudget); !errors.Is(err, want) {
			t.Errorf("in %d bytes: %v", memory, err)
		}
	}
}
