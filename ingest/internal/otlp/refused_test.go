package otlp

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"

	"parley/shared/auth"
	"parley/shared/config"
	"parley/shared/store"
)

// noted collects refusals as "service reason: detail".
type noted struct {
	mu    sync.Mutex
	lines []string
}

func (n *noted) Note(sender store.Sender, reason, detail string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines = append(n.lines, sender.Service+" "+reason+": "+detail)
}

// wantNoted takes the refusals since its last call, and compares their beginnings.
func (r *rig) wantNoted(want ...string) {
	r.Helper()
	r.noted.mu.Lock()
	defer r.noted.mu.Unlock()
	if !slices.EqualFunc(r.noted.lines, want, strings.HasPrefix) {
		r.Errorf("noted %q, want %q", r.noted.lines, want)
	}
	r.noted.lines = nil
}

func TestARefusedPushIsNotedUnderTheNameItClaims(t *testing.T) {
	c := Defaults()
	c.MaxRequestBytes = 4 * config.MiB
	r := newRig(t, c, withTokens(t), verifying)
	proto := func(service string, size int) []byte { return must(push(service, size).MarshalProto()) }
	both := func(body []byte, gzipped bool, httpCode int, grpcCode codes.Code, want ...string) {
		t.Helper()
		r.expect(signalLogs, body, gzipped, httpCode, grpcCode, "")
		r.wantNoted(slices.Concat(want, want)...)
	}

	r.token = "a-wrong-secret"
	const unknown = " unauthenticated: the token is not known"
	both(proto("team-a", 2<<20), false, 401, codes.Unauthenticated, "team-a"+unknown)
	both(proto("team-a", 10), true, 401, codes.Unauthenticated, "team-a"+unknown)
	r.post(signalLogs, typeJSON, must(push("team-a", 2<<20).MarshalJSON()), false)
	r.wantNoted("team-a" + unknown)
	both(proto("team-a", 2*maxUnzippedBytes), true, 401, codes.Unauthenticated, unknown)
	for _, name := range []string{"Bearer a-wrong-secret", strings.Repeat("n", maxClaimedBytes+1), "\xff"} {
		both(proto(name, 10), false, 401, codes.Unauthenticated, unknown)
	}
	r.expect(signalMetrics, nil, false, 401, codes.Unauthenticated, "")
	r.wantNoted()

	r.token = "r"
	both(proto("team-a", 10), false, 403, codes.PermissionDenied, `team-a forbidden: the token "dashboard" cannot push`)
	r.token = "p"
	both(slices.Concat(proto("team-a", 10), proto("other", 10)), false, 403, codes.PermissionDenied,
		`team-a forbidden: a push with the token "laptops" also held`, `other forbidden: the scope of the token "laptops" lacks`)
	both(proto("team-a", 5<<20), false, 413, codes.InvalidArgument, `team-a too_large: a push with the token "laptops"`)
	both(proto("other", 5<<20), false, 413, codes.InvalidArgument, " too_large")
	both([]byte("\xff"), false, 400, codes.InvalidArgument, ` malformed: a push with the token "laptops"`)
	both(proto("team-a", 10), false, 200, codes.OK)

	local := newRig(t, c, auth.Config{}, verifying)
	local.do(http.MethodPost, "/v1/logs", nil, "Origin", "http://example.com")
	local.wantNoted(" forbidden: its Host or Origin")
}

func TestLittleIsReadToLearnAName(t *testing.T) {
	field := func(number protowire.Number, size uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.BytesType), size)
	}
	logs, _ := requestShapes()
	for _, c := range []struct {
		encoding *encoding
		start    []byte
		most     int64
	}{
		{protobufEncoding(), slices.Concat(field(1, 1<<30), field(1, 1<<29)), maxResourceBytes},
		{protobufEncoding(), slices.Concat(field(1, 1<<30), field(2, 1<<29)), maxSkippedBytes},
		{jsonEncoding(), []byte(`{"resourceLogs":[{"resource":` + strings.Repeat("[", 9000) + strings.Repeat(" ", 1<<20)), maxResourceBytes},
	} {
		const size = 2 * maxSkippedBytes
		body := &io.LimitedReader{R: io.MultiReader(bytes.NewReader(c.start), rand.NewChaCha8([32]byte{})), N: size}
		m := &message{body: &pacedBody{body: body, stall: 1 << 62, renewed: time.Now()}, encoding: c.encoding}
		if sender := m.claim(logs); sender != (store.Sender{}) || size-body.N > c.most {
			t.Errorf("%.30q: read %d bytes, and found %v", c.start, size-body.N, sender)
		}
	}
}

func TestASilentCallerWithoutATokenIsAnswered(t *testing.T) {
	t.Parallel()
	c := Defaults()
	c.StallTimeout = config.Duration(50 * time.Millisecond)
	r := newRig(t, c, withTokens(t), verifying)
	silent, w := io.Pipe()
	defer w.Close()
	if a := r.do(http.MethodPost, "/v1/logs", silent, "Content-Type", typeProtobuf); a.code != http.StatusUnauthorized {
		t.Errorf("got %d", a.code)
	}
	r.wantNoted(" unauthenticated")
}
