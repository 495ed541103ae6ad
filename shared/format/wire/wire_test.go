package wire_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"parley/shared/config"
	"parley/shared/costtest"
	"parley/shared/format/sessiondata"
	"parley/shared/format/wire"
	"parley/shared/store"
)

const (
	dataFile = `{"h":1,"schema":"sd/1","seq":7,"at":"2026-01-01T00:00:09Z","kind":"transcript","dialect":"d","src":"x","session":"s","stream":"main"}
{"time":"2026-01-01T05:30:02+05:30"}
{}
{"time":"2026-01-01T00:00:01Z"}
`
	roundFile = `{"t":"header","conversation":"c","session":"s","round":2,"through_seq":7,"session_from_time":"2026-01-01T00:00:01Z","session_through_time":"2026-01-01T00:00:02Z","title":"T","talks":3,"changes":0}
{"t":"commit","digest":"0123456789abcdef"}
`
	newYear = 1767225600000
)

// parcel is a request of one file, open to changes on its way.
type parcel struct {
	logs            plog.Logs
	record          plog.LogRecord
	resource, attrs pcommon.Map
}

func send(t *testing.T, s wire.Source) parcel {
	o, err := wire.Describe(s)
	if err != nil {
		t.Fatal(err)
	}
	b := wire.NewBatch("asz", "1")
	record := b.Add(store.Sender{Service: "a", Instance: "i"}, o)
	return parcel{b.Logs, record, b.Logs.ResourceLogs().At(0).Resource().Attributes(), record.Attributes()}
}

func sendData(t *testing.T) parcel {
	return send(t, wire.Source{Format: store.SessionData, Body: []byte(dataFile), Path: "p.sd"})
}

func (p parcel) verify() (store.File, []byte, *wire.Fault) {
	return wire.Receive(p.logs)[0].Verify(config.KiB, time.UnixMilli(42))
}

func TestAFileArrivesWithItsAttributes(t *testing.T) {
	check := func(body string, want store.File) {
		t.Helper()
		want.Sender, want.Session, want.Arrived = store.Sender{Service: "a", Instance: "i"}, "s", time.UnixMilli(42)
		want.Digest, want.Bytes, want.Path, want.Time = sessiondata.Digest([]byte(body)), int64(len(body)), want.Name, newYear+2000
		got, raw, fault := send(t, wire.Source{Format: want.Format, Body: []byte(body), Owner: "ignored", Number: 99}).verify()
		if diff := cmp.Diff(want, got); diff != "" || string(raw) != body {
			t.Error(fault, diff)
		}
	}
	check(dataFile, store.File{
		Format: store.SessionData, FormatVersion: "sd/1", Number: 7, Lines: 4, Kind: "transcript", Stream: "main",
		Name: "s/streams/main/transcript-20260101T000009.000000000Z-000007.sd", FromTime: newYear + 1000, ThroughTime: newYear + 2000,
	})
	check(roundFile, store.File{
		Format: store.SessionFlow, FormatVersion: "sf/1", Conversation: "c", Number: 2, Lines: 2, Kind: "round", ThroughSeq: 7,
		Name:    "_conversations/c/rounds/r000002-0123456789ab.sf",
		Summary: store.Summary{Title: "T", From: newYear + 1000, Talks: 3, Changes: new(int64(0))},
	})
}

func TestADamagedFileTravelsUnderTheKeysItIsGiven(t *testing.T) {
	source := wire.Source{Format: store.SessionData, Body: []byte("\xff\n")}
	if _, err := wire.Describe(source); err == nil {
		t.Error("described a file without keys")
	}
	source.Owner, source.Number = "s", 3
	if f, body, fault := send(t, source).verify(); f.Name != "s/unknown-000003.sd" || string(body) != "\xff\n" {
		t.Error(f, fault)
	}
}

func TestEachFaultHasItsReason(t *testing.T) {
	check := func(reason, detail string, spoil func(parcel)) {
		t.Helper()
		p := sendData(t)
		spoil(p)
		_, _, fault := p.verify()
		if fault == nil || fault.Reason != reason || !strings.Contains(fault.Detail, detail) {
			t.Fatalf("got %v, want %s: %s", fault, reason, detail)
		}
		if r := wire.Receive(p.logs)[0].Rejection(*fault, time.Now()); r.File != "p.sd" || !utf8.ValidString(r.Session) || len(r.Instance) > store.MaxKeyBytes {
			t.Errorf("kept as %+v", r)
		}
	}
	for _, key := range []string{"asz.format", "asz.file.digest", "asz.lines", "asz.session", "asz.seq"} {
		check("attributes", key, func(p parcel) { p.attrs.Remove(key) })
		check("attributes", key, func(p parcel) { p.attrs.PutStr(key, "") })
	}
	check("attributes", "asz.seq", func(p parcel) { p.attrs.PutInt("asz.seq", -1) })
	check("attributes", "asz.seq", func(p parcel) { p.attrs.PutStr("asz.seq", "7.5") })
	check("attributes", "asz.conversation", func(p parcel) { p.attrs.PutStr("asz.format", "sf") })
	check("attributes", "UTF-8", func(p parcel) { p.attrs.PutStr("asz.session", "\xff") })
	check("attributes", "service.name", func(p parcel) { p.resource.Remove("service.name") })
	check("attributes", "the limit is 4096", func(p parcel) { p.resource.PutStr("service.instance.id", strings.Repeat("i", 4097)) })
	check("layer", "GENERAL", func(p parcel) { p.resource.PutStr("service.layer", "GENERAL") })
	check("layer", "service.layer", func(p parcel) { p.resource.Remove("service.layer") })
	check("size", "1025 bytes; maxFileBytes is 1 KiB", func(p parcel) { p.record.Body().SetStr(strings.Repeat("x", 1025)) })
	check("digest", "SHA-256", func(p parcel) { p.record.Body().SetInt(1) })
	check("digest", "SHA-256", func(p parcel) {
		p.attrs.PutStr("asz.file.digest", strings.ToUpper(sessiondata.Digest([]byte(dataFile))))
	})
	check("lines", "4 lines", func(p parcel) { p.attrs.PutInt("asz.lines", 5) })
}

func TestAFileOfALaterFormatIsKeptUnderItsSession(t *testing.T) {
	numbers := map[int64]bool{}
	check := func(version, path, name string, change func(parcel)) {
		t.Helper()
		p := send(t, wire.Source{Opaque: &wire.Opaque{Version: version, Kind: "k"}, Owner: "s", Path: path, Body: []byte("\xff\n")})
		change(p)
		f, _, fault := p.verify()
		if !f.Opaque() || numbers[f.Number] || f.Owner() != "s" || f.Name != name || f.FormatVersion != version || f.Kind != "k" || f.Lines != 1 {
			t.Errorf("%+v, %v", f, fault)
		}
		numbers[f.Number] = true
		p.attrs.PutStr("asz.file.digest", sessiondata.Digest(nil))
		if _, _, fault := p.verify(); fault == nil || fault.Reason != "digest" {
			t.Errorf("with a wrong digest: %v", fault)
		}
		p.attrs.Remove("asz.session")
		if _, _, fault := p.verify(); fault == nil || fault.Detail != "asz.session is missing" {
			t.Errorf("without a session: %v", fault)
		}
	}
	check("sj/1", "s/judgments/a.sj", "s/judgments/a.sj", func(parcel) {})
	check("sj/1", "../t/a.sj", "s/../t/a.sj", func(p parcel) { p.attrs.PutInt("asz.seq", 1) })
	check("sx", "", "s/"+sessiondata.Digest([]byte("\xff\n"))[:12]+".sx", func(p parcel) { p.attrs.Remove("asz.lines") })
	check("sd/2", "s/a.sd", "s/a.sd", func(parcel) {})
	check("sf/2", "a.sf", "s/a.sf", func(p parcel) { p.attrs.PutStr("asz.conversation", "c") })

	// With its keys, a later version keeps its place in the chain.
	p := sendData(t)
	p.attrs.PutStr("asz.format.version", "sd/2")
	if f, _, fault := p.verify(); f.Number != 7 {
		t.Error(f, fault)
	}
}

func TestAbsentAttributesFallBack(t *testing.T) {
	p := sendData(t)
	check := func(instance string, rowTime int64) {
		t.Helper()
		if f, _, fault := p.verify(); f.Instance != instance || f.Time != rowTime || f.Number != 7 || f.Kind != "transcript" {
			t.Errorf("%+v, %v", f, fault)
		}
	}
	p.attrs.PutStr("asz.seq", "7")
	p.attrs.PutStr("asz.file.kind", "journal")
	p.attrs.PutStr("asz.through_time", "yesterday")
	p.record.SetTimestamp(5_999_999)
	p.resource.PutStr("service.instance.id", "")
	p.resource.PutStr("service.instance", "old")
	check("old", 5)
	p.record.SetTimestamp(0)
	p.resource.Remove("service.instance")
	check("unknown", 42)
}

func TestTheFirstOfARepeatedAttributeCounts(t *testing.T) {
	p := sendData(t)
	p.attrs.PutInt("asz.twin", 8)
	text, err := new(plog.JSONMarshaler).MarshalLogs(p.logs)
	if err == nil {
		p.logs, err = new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(strings.Replace(string(text), "asz.twin", "asz.seq", 1)))
	}
	if f, _, fault := p.verify(); err != nil || f.Number != 7 {
		t.Error(f.Number, fault, err)
	}
}

func TestClipKeepsWholeCharacters(t *testing.T) {
	for text, want := range map[string]string{"abcd": "abcd", "abcde": "abcd", "a😀": "a", "😀😀": "😀", "a\xffb": "a\uFFFD"} {
		if got := wire.Clip(text, 4); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func FuzzSendingAndReceiving(f *testing.F) {
	dataHeader, _, _ := strings.Cut(dataFile, "\n")
	const roundHeader = `{"t":"header","conversation":"c","session":"s","round":2,`
	costtest.Seed(f, dataHeader+"\n", "{}\n", ``)
	costtest.Seed(f, dataHeader+"\n"+`{"parts":[`, `{},`, `{}]}`)
	costtest.Seed(f, roundHeader, `"ab":0,`, `"":0}`)
	costtest.Seed(f, roundHeader+`"title":"`, `t`, `"}`)
	f.Fuzz(func(t *testing.T, body []byte, from, length uint16) {
		body = costtest.Stretch(body, from, length)
		for _, format := range []store.Format{store.SessionData, store.SessionFlow} {
			costtest.Check(t, len(body), 48, func() { _, _ = wire.Describe(wire.Source{Format: format, Body: body}) })
			// A sender may give any bytes the attributes of a sound file.
			p := sendData(t)
			if format == store.SessionFlow {
				p = send(t, wire.Source{Format: format, Body: []byte(roundFile)})
			}
			p.record.Body().SetStr(string(body))
			p.attrs.PutStr("asz.file.digest", sessiondata.Digest(body))
			p.attrs.PutInt("asz.lines", int64(sessiondata.Lines(body)))
			// Invalid bytes grow as they are decoded, and the tree of a node's attrs has a limit of its own.
			factor := 16
			if !utf8.Valid(body) || bytes.Contains(body, []byte("attrs")) {
				factor = 300
			}
			costtest.Check(t, len(body), factor, func() {
				if _, _, fault := wire.Receive(p.logs)[0].Verify(config.MiB, time.UnixMilli(42)); fault != nil && fault.Reason != wire.ReasonSize {
					t.Fatalf("damage in a file is no fault, but got %+v", fault)
				}
			})
		}
	})
}

func TestAHeaderOfManyKeysCostsIngestNoMemory(t *testing.T) {
	body := []byte(`{"t":"header","conversation":"c","round":2`)
	for i := range 100_000 {
		body = fmt.Appendf(body, `,"%x":0`, i)
	}
	p := send(t, wire.Source{Format: store.SessionFlow, Body: append(body, '}')})
	costtest.Check(t, len(body), 1, func() {
		if _, _, fault := wire.Receive(p.logs)[0].Verify(2*config.MiB, time.UnixMilli(42)); fault != nil {
			t.Fatal(fault)
		}
	})
}
