package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"google.golang.org/grpc/codes"

	"parley/e2e/internal/harness"
	"parley/shared/store"
)

func TestEveryTransportStoresWhatItAcknowledges(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		for _, via := range harness.Transports() {
			sender, c := harness.NewSender(), harness.Talk("c", "héllo <&> 世界", "again")
			harness.Equal(t, via.String(), s.Ingest.Send(t.Context(), via, sender.Logs(c.Files()...)).Stored(), true)
			harness.Equal(t, "talks", s.Query.Verified(t, sender, "c").Summary.Talks, 2)
			wantServed(t, s.Query, sender, "c", "c", c.Data...)
		}
	})
}

func TestEmptyRequestsAndMetricsGetFullSuccess(t *testing.T) {
	s := onAnyStore(t)
	request := pmetricotlp.NewExportRequest()
	metrics := request.Metrics().ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	metrics.AppendEmpty().SetEmptySum().DataPoints().AppendEmpty().SetDoubleValue(40)
	metrics.At(0).SetName("agent.token.usage")
	metrics.AppendEmpty().SetEmptyHistogram().DataPoints().AppendEmpty().SetCount(1)
	for _, via := range harness.Transports() {
		marshal := request.MarshalProto
		if via.JSON {
			marshal = request.MarshalJSON
		}
		body, err := marshal()
		harness.Check(t, err)
		for _, o := range []harness.Outcome{s.Ingest.SendMetrics(t.Context(), via, body), s.Ingest.Send(t.Context(), via, plog.NewLogs())} {
			if !o.Stored() || o.Message != "" {
				t.Errorf("%s: %+v", via, o)
			}
		}
	}
	harness.Equal(t, "success in JSON", strings.TrimSpace(s.Ingest.Post(t, "/v1/logs", "application/json", []byte("{}")).Text()), "{}")
	harness.Equal(t, "success in protobuf", s.Ingest.Post(t, "/v1/logs", "application/x-protobuf", nil).Text(), "")
}

func TestMalformedRequestsAreRefusedForGood(t *testing.T) {
	s := onAnyStore(t)
	for _, via := range harness.Transports() {
		o := s.Ingest.SendBytes(t.Context(), via, []byte("\x0a\xff not OTLP"))
		if refused := o.Status == http.StatusBadRequest && o.Code == codes.OK || o.Code == codes.InvalidArgument; !refused || o.Message == "" {
			t.Errorf("%s: %+v", via, o)
		}
	}
	s.Ingest.Post(t, "/v1/logs", "text/plain", []byte("{}")).Want(t, http.StatusUnsupportedMediaType)
	s.Ingest.With("Content-Encoding", "br").Post(t, "/v1/logs", "application/json", []byte("{}")).Want(t, http.StatusUnsupportedMediaType)
	s.Ingest.With("Content-Encoding", "gzip").Post(t, "/v1/logs", "application/json", []byte("{}")).Want(t, http.StatusBadRequest)
	s.Ingest.Get(t, "/v1/logs").Want(t, http.StatusMethodNotAllowed)
	s.Ingest.Post(t, "/v1/traces", "application/json", []byte("{}")).Want(t, http.StatusNotFound)
}

func TestABadRecordIsRejectedAloneAndRemembered(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		in := suite.Ingest(t, s.Store, "--max-file-bytes", "1KiB")
		bad := harness.DataFile("c", 2, []byte("a secret\n")).With("asz.file", "c/bad.sd")
		badRound := harness.RoundFile("c", 2, []byte("a secret\n")).With("asz.file", "c/bad.sd")
		cases := []struct {
			reason string
			file   harness.File
		}{
			{"attributes", bad.With("asz.format", nil)},
			{"attributes", bad.With("asz.format", "sx").With("asz.session", nil)},
			{"attributes", bad.With("asz.file.digest", nil)},
			{"attributes", bad.With("asz.lines", nil)},
			{"attributes", bad.With("asz.session", "")},
			{"attributes", bad.With("asz.seq", -1)},
			{"attributes", bad.With("asz.seq", "two")},
			{"attributes", badRound.With("asz.conversation", nil)},
			{"attributes", badRound.With("asz.round", nil)},
			{"size", bad.WithBody([]byte(strings.Repeat("x", 1025)))},
			{"digest", bad.With("asz.file.digest", harness.Digest(nil))},
			{"digest", bad.With("asz.file.digest", strings.ToUpper(harness.Digest(bad.Body)))},
			{"lines", bad.With("asz.lines", 2)},
		}
		stored := s.Store.Reader(t)
		for i, tc := range cases {
			sender, c := harness.NewSender(), harness.Talk("c", "fine")
			via := harness.Transports()[i%len(harness.Transports())]
			counted := in.Metric(t, metricRejected, "reason="+tc.reason)
			began := time.Now().Add(-time.Second)

			o := in.Send(t.Context(), via, sender.Logs(c.Data[0], tc.file, c.Rounds[0]))
			if !o.Acknowledged() || o.Rejected != 1 {
				t.Fatalf("%v over %s: %+v", tc.file.Attrs, via, o)
			}
			wantWords(t, "the answer", o.Message, "c/bad.sd", tc.reason)
			harness.Equal(t, "rounds", s.Query.Verified(t, sender, "c").Summary.Rounds, 1)
			harness.Equal(t, "files stored", s.Store.CountFiles(t, sender.Service), 2)
			harness.Equal(t, "rejections counted", in.Metric(t, metricRejected, "reason="+tc.reason), counted+1)

			kept, err := store.Collect(stored.Rejections(t.Context(), sender.Service))
			harness.Check(t, err)
			if len(kept) != 1 || kept[0].Instance != sender.Instance || kept[0].File != "c/bad.sd" || kept[0].Reason != tc.reason ||
				kept[0].Arrived.Before(began) || strings.Contains(fmt.Sprint(kept), "a secret") {
				t.Errorf("rejections kept: %+v", kept)
			}
		}
	})
}

func TestResourceAttributesNameTheSender(t *testing.T) {
	s := onAnyStore(t)
	send := func(sender harness.Sender, changes map[string]string) harness.Outcome {
		logs := sender.Logs(harness.Talk("c", "hi").Files()...)
		for key, value := range changes {
			logs.ResourceLogs().At(0).Resource().Attributes().PutStr(key, value)
		}
		return s.Ingest.Send(t.Context(), harness.Transport{}, logs)
	}
	for _, changes := range []map[string]string{{"service.name": ""}, {"service.layer": "GENERAL"}, {"service.layer": ""}} {
		if o := send(harness.NewSender(), changes); !o.Acknowledged() || o.Rejected != 2 {
			t.Errorf("%v: %+v", changes, o)
		}
	}
	for instance, changes := range map[string]map[string]string{
		"older":   {"service.instance.id": "", "service.instance": "older"},
		"unknown": {"service.instance.id": ""},
	} {
		sender := harness.NewSender()
		harness.Equal(t, "stored", send(sender, changes).Stored(), true)
		s.Query.Verified(t, sender.As(instance), "c")
	}
}

func TestNumbersMayComeAsStrings(t *testing.T) {
	s := onAnyStore(t)
	sender, files := harness.NewSender(), harness.Talk("c", "hi").Files()
	for _, f := range files {
		for key, value := range f.Attrs {
			f.Attrs[key] = fmt.Sprint(value)
		}
	}
	harness.Equal(t, "stored", s.Ingest.Send(t.Context(), harness.Transport{JSON: true}, sender.Logs(files...)).Stored(), true)
	s.Query.Verified(t, sender, "c")
	harness.Equal(t, "talks", s.Query.List(t, sender.Condition(), harness.AllTime()).Conversations[0].Talks, 1)
}

func TestTheLargestFilesAndRequestsAreTaken(t *testing.T) {
	const maxFileBytes = 15 * mib
	file := func(seq, size int) harness.File {
		return harness.DataFile("c", seq, []byte(strings.Repeat(noisyText(byte(seq), 1024), size/1024+1)[:size])).With("asz.file", fmt.Sprint("file-", seq))
	}
	round := harness.Talk("c", "hi").Rounds[0]
	suite.OnEachBulkStore(t, func(t *testing.T, s *harness.Stack) {
		for _, via := range []harness.Transport{{}, {Gzip: true}, {GRPC: true}, {GRPC: true, Gzip: true}} {
			sender := harness.NewSender()
			good := []harness.File{file(1, maxFileBytes), file(2, 100)}
			if !via.Gzip {
				// With the file that is too large, this fills a request to within 4 KiB of 50 MiB.
				good = append(good, file(3, 12*mib), file(4, 8*mib-4096))
			}
			logs := sender.Logs(append(slices.Clone(good), file(9, maxFileBytes+1), round)...)
			var o harness.Outcome
			harness.Eventually(t, "admission", func() bool {
				o = s.Ingest.Send(t.Context(), via, logs)
				return !o.Throttled()
			})
			if !o.Acknowledged() || o.Rejected != 1 {
				t.Fatalf("%s: %+v", via, o)
			}
			wantWords(t, "the answer", o.Message, "file-9", "maxFileBytes", "15 MiB", "15728641")
			wantServed(t, s.Query, sender, "c", "c", good...)
		}
	})
}

func TestLongAndAmbiguousNamesStayApart(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		base := harness.NewSender().Service
		senders := []harness.Sender{
			{Service: base + strings.Repeat("配", 200), Instance: strings.Repeat("é", 300)},
			{Service: base + "a_b", Instance: "c"},
			{Service: base + "a", Instance: "b_c"},
			{Service: base + "A", Instance: "b_c"},
		}
		var requests []plog.Logs
		for i, sender := range senders {
			requests = append(requests, sender.Logs(chainOf("c", i+1).Files()...))
		}
		harness.Equal(t, "stored", s.Ingest.Send(t.Context(), harness.Transport{}, harness.Join(requests...)).Stored(), true)
		for i, sender := range senders {
			harness.Equal(t, "talks", s.Query.Verified(t, sender, "c").Summary.Talks, i+1)
			rows := s.Query.List(t, sender.As("").Condition(), harness.AllTime()).Conversations
			if len(rows) != 1 || rows[0].ServiceInstanceName != sender.Instance || rows[0].Talks != i+1 {
				t.Errorf("%v lists %+v", sender, rows)
			}
		}
	})
}

func TestValuesTooLongForOneTermAreStored(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.NewChain("c")
		c.Title = strings.Repeat("t", 39_997) + "end"
		c.Say(noisyText(1, 40_000))
		c.Round()
		s.Ingest.Push(t, sender, c.Data[0].With("asz.file", strings.Repeat("p", 40_000)).With("asz.stream", strings.Repeat("s", 40_000)), c.Rounds[0])
		wantServed(t, s.Query, sender, "c", "c", c.Data...)
		rows := s.Query.List(t, sender.Condition().With("title", "tend"), harness.AllTime()).Conversations
		if len(rows) != 1 || rows[0].Title != c.Title {
			t.Errorf("the conversation is not listed under its title: %.200v", fmt.Sprint(rows))
		}
	})
}

func TestSendersKeysNeverReachTheMappings(t *testing.T) {
	s, _ := onCluster(t)
	mappings := func() (all map[string]any) {
		s.Store.Ask(t, http.MethodGet, "/"+s.Store.Prefix+"*/_mapping", "", &all)
		return all
	}
	before := mappings()
	keys := make([]string, 2000)
	for i := range keys {
		keys[i] = fmt.Sprintf(`"key%d":%d`, i, i)
	}
	sender, c := harness.NewSender(), harness.NewChain("c")
	for i, input := range []string{"{" + strings.Join(keys, ",") + "}", `{"a":1}`, `{"a":{"b":2}}`, `{"a.b":"x"}`} {
		f := c.Land(`{"parts":[{"k":"call","name":"Tool","data":` + input + `}]}`)
		s.Ingest.Push(t, sender, f.With(fmt.Sprint("asz.future.", i), "x"))
	}
	s.Ingest.Push(t, sender, c.Round())
	s.Query.Verified(t, sender, "c")
	harness.Equal(t, "the mappings", mappings(), before)
}

func TestOfARepeatedAttributeTheFirstCounts(t *testing.T) {
	s := onAnyStore(t)
	sender, c := harness.NewSender(), harness.Talk("c", "hi")
	// Attributes are sent in the order of their keys, so the stand-in comes second.
	body, err := new(plog.ProtoMarshaler).MarshalLogs(sender.Logs(c.Data[0].With("asz.ser", 7), c.Rounds[0]))
	harness.Check(t, err)
	body = []byte(strings.Replace(string(body), "asz.ser", "asz.seq", 1))
	harness.Equal(t, "stored", s.Ingest.SendBytes(t.Context(), harness.Transport{}, body).Stored(), true)
	s.Query.Verified(t, sender, "c")
}

func TestARepeatIsOneFileAndOtherBytesAreACopy(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.Talk("c", "first")
		var wg sync.WaitGroup
		for _, in := range []*harness.Ingest{s.Ingest, suite.Ingest(t, s.Store)} {
			wg.Go(func() {
				harness.Equal(t, "stored", in.Send(t.Context(), harness.Transport{}, sender.Logs(c.Files()...)).Stored(), true)
			})
		}
		wg.Wait()
		view, list := s.Query.Verified(t, sender, "c"), s.Query.List(t, sender.Condition(), harness.AllTime())

		later := january(20, 0).Format(time.RFC3339)
		s.Ingest.Push(t, sender, c.Data[0].With("asz.through_time", later), c.Rounds[0].With("asz.session.through_time", later), c.Data[0])
		wantServed(t, s.Query, sender, "c", "c", c.Data...)
		harness.Equal(t, "files stored", s.Store.CountFiles(t, sender.Service), 2)

		for _, text := range []string{"second", "third"} {
			s.Ingest.Push(t, sender, harness.Talk("c", text, "ignored").Data[0], harness.Talk("c", text).Rounds[0].With("asz.conversation.talks", 9))
		}
		frames := s.Query.Files(t, sender, "c", "c", 1)
		if len(frames) != 1 || frames[0].Copies != 3 || frames[0].Digest != harness.Digest(c.Data[0].Body) {
			t.Errorf("want the first of three copies, got %+v", frames)
		}
		harness.Equal(t, "the view", string(s.Query.View(t, sender, "c").JSON), string(view.JSON))
		harness.Equal(t, "the list", s.Query.List(t, sender.Condition(), harness.AllTime()), list)
		raw := s.Query.RawFiles(t, sender, "c", nil, false).Files
		harness.Equal(t, "the raw files", []string{raw[0].Digest, raw[1].Digest}, []string{harness.Digest(c.Data[0].Body), harness.Digest(c.Rounds[0].Body)})
	})
}

func TestTheListNeverGoesBackAndTheViewCompletes(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		orderly, sender, c := harness.NewSender(), harness.NewSender(), harness.Talk("c", "one", "two", "three")
		s.Ingest.Push(t, orderly, c.Files()...)
		for _, f := range []harness.File{c.Rounds[2], c.Rounds[0], c.Data[2], c.Data[1], c.Data[0]} {
			s.Ingest.Push(t, sender, f)
			harness.Equal(t, "the listed round", s.Query.List(t, sender.Condition(), harness.AllTime()).Conversations[0].Round, 3)
			harness.Equal(t, "the state", s.Query.View(t, sender, "c").Summary.State, "incomplete")
		}
		s.Ingest.Push(t, sender, c.Rounds[1])
		harness.Equal(t, "the listed round", s.Query.List(t, sender.Condition(), harness.AllTime()).Conversations[0].Round, 3)
		harness.Equal(t, "the view", string(s.Query.Verified(t, sender, "c").JSON), string(s.Query.View(t, orderly, "c").JSON))
	})
}

func TestAnyOrderOfArrivalGivesOneDocumentAndOneRow(t *testing.T) {
	c := harness.NewChain("c")
	for i := range 6 {
		c.Now, c.Title = january(1+i%4, i), fmt.Sprint("title ", i)
		for range i % 3 {
			c.Say(c.Title)
		}
		c.Round()
	}
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		read := func(sender harness.Sender) (string, harness.Row) {
			row := s.Query.List(t, sender.Condition(), harness.AllTime()).Conversations[0]
			row.ServiceInstanceID = ""
			return string(s.Query.Verified(t, sender, "c").JSON), row
		}
		orderly := harness.NewSender()
		s.Ingest.Push(t, orderly, c.Files()...)
		wantView, wantRow := read(orderly)
		for seed := range uint64(8) {
			random, sender := rand.New(rand.NewPCG(seed, 0)), harness.NewSender()
			files := slices.Concat(c.Files(), c.Files()[random.IntN(len(c.Files())):])
			random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
			var wg sync.WaitGroup
			for batch := range slices.Chunk(files, 2+random.IntN(5)) {
				wg.Go(func() {
					if o := s.Ingest.Send(t.Context(), harness.Transport{GRPC: true}, sender.Logs(batch...)); !o.Stored() {
						t.Errorf("seed %d: %+v", seed, o)
					}
				})
			}
			wg.Wait()
			view, row := read(sender)
			harness.Equal(t, fmt.Sprint("the view of seed ", seed), view, wantView)
			harness.Equal(t, fmt.Sprint("the row of seed ", seed), row, wantRow)
		}
	})
}
