package writer_test

import (
	"testing"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/writer"
)

func dataFile(seq int64, text string) (ref writer.Ref, name string, body []byte) {
	f := writer.NewDataFile(sessiondata.Header{
		Seq: seq, At: "2026-01-01T00:00:00Z", Kind: sessiondata.KindTranscript, Dialect: "test/1", Src: ".", Session: "s", Stream: "main",
	})
	record := writer.Record{Usage: &sessiondata.Tokens{CacheRead: 7}, Parts: []writer.Part{writer.TextPart("text", text)}}
	ref = f.Append(writer.MustJSON(record), writer.Origin{Ord: 1, Text: []byte(text)})
	name, body = f.Finish()
	return ref, name, body
}

func TestADataFileReadsBackAndVerifies(t *testing.T) {
	ref, name, body := dataFile(3, "a<b")
	if ref != (writer.Ref{Seq: 3, Row: 1}) || name != "s/streams/main/transcript-20260101T000000.000000000Z-000003.sd" {
		t.Errorf("the record is at %v in %s", ref, name)
	}
	r, err := sessiondata.NewReader(body)
	if err != nil {
		t.Fatal(err)
	}
	records := 0
	for record := range r.Records() {
		records++
		tokens, _ := record.Tokens()
		if string(record.LastPart().Text) != `"a<b"` || record.Bytes.Int() != 3 || tokens.CacheRead != 7 {
			t.Errorf("the record is %s", record.Line)
		}
	}
	if closing := r.Closing(); records != 1 || closing == nil || !closing.Counted || !closing.Verified() {
		t.Errorf("read %d records and the closing line %+v from\n%s", records, closing, body)
	}
}

func TestRoundsChainAndCarryOnlyWhatWasPutSinceTheLast(t *testing.T) {
	var chain writer.Chain
	var fold sessionflow.Fold
	inputDigest := ""
	for i, id := range []string{"first", "second"} {
		number := int64(i + 1)
		ref, _, data := dataFile(number, id)
		node := &writer.Node{ID: id, Ref: ref.Part(0)}
		chain.Put(node)
		node.Kind = "set after Put"
		name, body := chain.Commit(sessionflow.Header{Conversation: "c", Session: "s", Parser: "v1", Policy: "v1"}, [][]byte{data})

		round, err := sessionflow.Read(body)
		if err != nil {
			t.Fatal(err)
		}
		if err := fold.Apply(number, round); err != nil {
			t.Fatal(err)
		}
		inputDigest = sessionflow.InputDigest(inputDigest, []string{sessiondata.Digest(data)})
		h := round.Header
		if name != round.Name() || h.Round != number || h.FromSeq != number || h.ThroughSeq != number || h.InputDigest != inputDigest {
			t.Errorf("%s has the header %+v", name, h)
		}
		if len(round.Nodes) != 1 || round.Nodes[0].ID != id || round.Nodes[0].Kind != node.Kind || !round.Nodes[0].Ref.HasBlock {
			t.Errorf("%s has the nodes %+v", name, round.Nodes)
		}
	}
}
