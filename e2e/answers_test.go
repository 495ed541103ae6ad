package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"testing"

	"parley/e2e/internal/harness"
)

// echoing is a conversation whose steps all show one record, in each of some nested talks.
func echoing(id, record string, talks, steps int) []harness.File {
	data := harness.NewChain(id).Land(record)
	round := fmt.Appendf(nil, `{"t":"header","schema":"sf/1","conversation":%[1]q,"session":%[1]q,"round":1,"previous":"","from_seq":1,"through_seq":1,"input_digest":%q,"parser":"v1","policy":"v1"}`+"\n",
		id, harness.Digest([]byte("\x00"+harness.Digest(data.Body))))
	parent := ""
	node := func(id, kind string) {
		round = fmt.Appendf(round, `{"t":"node","id":%q,"kind":%q,"parent":%q,"revision":1,"stream":"main","ref":{"seq":1,"row":1}}`+"\n", id, kind, parent)
	}
	for i := range talks {
		node(fmt.Sprint("talk/", i), "talk")
		parent = fmt.Sprint("talk/", i)
	}
	for i := range steps {
		node(fmt.Sprint("s", i), "message.assistant")
	}
	round = fmt.Appendf(round, `{"t":"commit","digest":%q,"counts":{"nodes":%d,"relations":0,"unresolved":0}}`+"\n", harness.Digest(round), talks+steps)
	return []harness.File{data, harness.RoundFile(id, 1, round)}
}

func TestADocumentFarLargerThanItsFilesTakesNoPodDown(t *testing.T) {
	harness.SkipIfShort(t, "renders a gigabyte")
	t.Parallel()
	s, sender := harness.NewStore(t, harness.SQLite), harness.NewSender()
	in := withoutIndexer().Ingest(t, s)
	text := fmt.Sprintf(`{"from":"agent","parts":[{"k":"text","text":%q,"state":"available","bytes":2000}]}`, noisyText(1, 2000))
	// This record is longer than the window of any compression on the way.
	flagged := fmt.Sprintf(`{"from":"agent","flags":[%q],"parts":[{"k":"text","text":"a","state":"available","bytes":1}]}`, noisyText(2, mib))
	in.Push(t, sender, echoing("vast", text, 11, 60_000)...)
	in.Push(t, sender, echoing("noisy", flagged, 1, 200)...)
	in.Push(t, sender, echoing("fits", flagged, 1, 8)...)
	q := suite.Query(t, s)
	ask := func(id string) harness.GraphAnswer {
		return q.TryGraphQL(t, `query ($c: ConversationCondition!) { getConversationView(condition: $c) { yaml } }`, harness.Vars{"c": sender.Condition().With("conversation", id)})
	}

	wantGraphError(t, ask("vast"), "512 MiB", "view route")
	wantGraphError(t, ask("noisy"), "64 MiB", "admissionBytes")
	yaml, _ := q.ViewYAML(t, sender, "fits")
	streamed := q.With("Accept", "application/yaml").Get(t, sender.ViewPath("fits")).Want(t, http.StatusOK).Body
	harness.Equal(t, "an answer that outgrows its reservation is whole", len(streamed) > 8*mib && bytes.Equal([]byte(*yaml), streamed), true)

	const lookups = "parley_cache_lookups_total"
	zipped := q.With("Accept-Encoding", "gzip")
	for range 2 {
		zipped.Get(t, sender.ViewPath("fits")).Want(t, http.StatusOK)
	}
	harness.Equal(t, "hits of a zipped view that is larger than its files", q.Metric(t, lookups, "kind=gzip", "result=hit"), 0)
	harness.Equal(t, "its misses", q.Metric(t, lookups, "kind=gzip", "result=miss"), 2)

	// The route streams the same document, and stops when its caller leaves.
	answer, err := q.Open(t.Context(), http.MethodGet, sender.ViewPath("vast"), nil)
	harness.Check(t, err)
	_, err = io.CopyN(io.Discard, answer.Body, 10*mib)
	harness.Check(t, err)
	harness.Check(t, answer.Body.Close())
	q.Await(t, "to stop rendering", func() bool { return q.Metric(t, metricAbandoned) == 1 })

	if peak := q.PeakRSS(t); peak > 512*mib {
		t.Errorf("query took %d MiB", peak/mib)
	}
}
