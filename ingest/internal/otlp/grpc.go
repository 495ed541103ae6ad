package otlp

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"parley/shared/config"
)

const (
	typeGRPC = "application/grpc"

	methodLogs    = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
	methodMetrics = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"

	// prefixBytes is a message's flag for compression and its length.
	prefixBytes    = 5
	maxHealthBytes = 4 * config.KiB
)

// GRPC returns the handler of OTLP/gRPC and of gRPC's health check, which calls ready.
//
// It frames these unary calls itself. grpc-go's server reads and unzips a whole
// message before any code of ours can weigh it, and answers an oversize one with
// the code that means "slow down".
func (rc *Receiver) GRPC(ready func(context.Context) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isGRPC(r) {
			http.Error(w, "this address takes OTLP over gRPC; send OTLP over HTTP to the --http-addr of parley-ingest", http.StatusUnsupportedMediaType)
			return
		}
		body := pace(w, r, rc.config.StallTimeout)
		open := func() (*message, error) { return rc.openFrame(body, r) }
		var response []byte
		var err error
		switch r.URL.Path {
		case methodLogs:
			response, err = rc.export(call{"grpc", signalLogs, r, body, open})
		case methodMetrics:
			response, err = rc.export(call{"grpc", signalMetrics, r, body, open})
		case grpc_health_v1.Health_Check_FullMethodName:
			response, err = checkHealth(r.Context(), open, ready)
		default:
			err = fmt.Errorf("%w: parley-ingest has no method %.200q; it takes OTLP logs and metrics", errNoRoute, r.URL.Path)
		}
		rc.boundWrite(w)
		answerGRPC(w, response, err)
	})
}

func isGRPC(r *http.Request) bool {
	contentType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return r.ProtoMajor == 2 && r.Method == http.MethodPost && strings.TrimSuffix(contentType, "+proto") == typeGRPC
}

func (rc *Receiver) openFrame(body *pacedBody, r *http.Request) (*message, error) {
	compression, err := compressionOf("grpc-encoding", r)
	if err != nil {
		return nil, err
	}
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(body, prefix[:]); err != nil {
		return nil, unreadable(err)
	}
	if flag := prefix[0]; flag > 1 || flag == 1 && compression == "" {
		return nil, fmt.Errorf("%w: its compression flag is %d, which grpc-encoding does not explain", errMalformed, flag)
	} else if flag == 0 {
		compression = ""
	}
	return &message{body: body, length: int64(binary.BigEndian.Uint32(prefix[1:])), compression: compression, encoding: rc.protobuf}, nil
}

// checkHealth needs no token, and has a budget of its own so that load cannot fail it.
func checkHealth(ctx context.Context, open func() (*message, error), ready func(context.Context) error) ([]byte, error) {
	m, err := open()
	if err != nil {
		return nil, err
	}
	if m.compression == zstandard {
		return nil, fmt.Errorf("%w: a health check takes no zstd", errUnsupported)
	}
	data, err := m.read(ctx, maxHealthBytes, &reservation{budget: newBudget(0, 0)})
	if err != nil {
		return nil, err
	}
	var request grpc_health_v1.HealthCheckRequest
	if err := proto.Unmarshal(data, &request); err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	if request.GetService() != "" {
		return nil, errUnknownService
	}
	response := &grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_SERVING}
	if ready(ctx) != nil {
		response.Status = grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	return proto.Marshal(response)
}

func answerGRPC(w http.ResponseWriter, response []byte, err error) {
	w.Header().Set("Content-Type", typeGRPC)
	w.Header().Set("Grpc-Accept-Encoding", "gzip,zstd")
	if err != nil {
		setStatus(w.Header(), refusalFor(err).status(err))
		return
	}
	frame := binary.BigEndian.AppendUint32([]byte{0}, uint32(len(response)))
	// A failed write means that the client has left. Flushing keeps net/http from
	// adding a Content-Length, at which a proxy may stop short of the trailer.
	_, _ = w.Write(append(frame, response...))
	_ = http.NewResponseController(w).Flush()
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", strconv.Itoa(int(codes.OK)))
}

// setStatus makes the headers a whole answer, in gRPC's "trailers-only" form.
func setStatus(header http.Header, s *status.Status) {
	var escaped strings.Builder
	for _, b := range []byte(s.Message()) {
		if b < ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	header.Set("Grpc-Status", strconv.Itoa(int(s.Code())))
	header.Set("Grpc-Message", escaped.String())
	if details, err := proto.Marshal(s.Proto()); err == nil && len(s.Details()) > 0 {
		header.Set("Grpc-Status-Details-Bin", base64.RawStdEncoding.EncodeToString(details))
	}
}
