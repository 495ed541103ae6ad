package transcript

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"parley/query/api"
	"parley/query/internal/view"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/sample"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// documentOf builds a sample's document as the query service does.
func documentOf(t *testing.T, c *sample.Conversation) *api.Document {
	t.Helper()
	var (
		rounds []*view.Round
		data   []*view.Data
	)
	var b view.Builder
	source := func(owner string, before int, f sample.File) view.Source {
		return view.Source{Owner: owner, Number: int64(before + 1), Digest: sessiondata.Digest(f.Body), Body: f.Body}
	}
	for _, r := range c.Rounds {
		rounds = append(rounds, b.ReadRound(source(c.ID, len(rounds), r.File)))
		for _, f := range r.Data {
			data = append(data, b.ReadData(source(c.Session, len(data), f)))
		}
	}
	chain, err := b.Fold(t.Context(), rounds)
	check(t, err)
	built, err := b.Build(t.Context(), chain, data)
	check(t, err)
	var text bytes.Buffer
	check(t, built.Write(t.Context(), &text, view.JSON))
	doc := new(api.Document)
	check(t, json.Unmarshal(text.Bytes(), doc))
	return doc
}

func TestEverySampleVerifiesAndItsBodiesRebuild(t *testing.T) {
	samples := append(sample.Demo(time.Now()),
		sample.Typical(sample.Options{ID: "team/a b%", Session: "s_1/2"}, 0.07),
		sample.Large(sample.Options{Seed: 1}, 0.02),
		sample.Large(sample.Options{Seed: 2, Bodies: sample.UnjoinedBodies}, 0.005),
		sample.Chain(sample.Options{Bodies: sample.JoinedBodies}, 500, time.Second),
	)
	for _, c := range samples {
		doc := documentOf(t, c)
		s := doc.Summary
		if s.State != "verified" || s.Unresolved != 0 || s.Title != c.Title || s.Talks != int64(c.Talks) || s.Steps != int64(c.Steps) || s.To != c.To.UnixMilli() {
			t.Errorf("%s has the summary %+v", c.ID, s)
		}
		var session providerbody.Session
		for i, f := range c.Files() {
			session.Hold(int64(i+1), f.Body)
		}
		var bodies []api.Body
		for _, talk := range doc.Talks {
			for n := range talk.All() {
				bodies = append(bodies, n.Bodies...)
			}
		}
		requests := slices.DeleteFunc(slices.Clone(bodies), func(b api.Body) bool { return b.Role != "request" })
		if len(bodies) == 0 || 2*len(requests) != len(bodies) {
			t.Errorf("%s has %d bodies, of which %d are requests", c.ID, len(bodies), len(requests))
		}
		for _, b := range bodies {
			body, err := session.At(b.Ref.Seq, b.Ref.Row)
			check(t, err)
			if text, err := body.Rebuild(t.Context(), 100<<20); err != nil || !json.Valid(text) {
				t.Fatalf("%s: the body at %v is not JSON: %v", c.ID, b.Ref, err)
			}
		}
	}
}
