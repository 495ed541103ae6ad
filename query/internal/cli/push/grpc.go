package push

import (
	"context"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

type grpcTransport struct {
	addr, token string
	conn        *grpc.ClientConn
}

func newGRPC(addr string, secure bool, c Config) (*grpcTransport, error) {
	creds := insecure.NewCredentials()
	if secure {
		creds = credentials.NewTLS(c.TLS)
	}
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(creds), grpc.WithUserAgent(userAgent))
	return &grpcTransport{addr: addr, token: c.Token, conn: conn}, err
}

func (t *grpcTransport) close() error { return t.conn.Close() }

func (t *grpcTransport) export(ctx context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	if t.token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+t.token)
	}
	t.conn.ResetConnectBackoff() // the caller has waited already
	response, err := plogotlp.NewGRPCClient(t.conn).Export(ctx, request)
	if err == nil {
		return response, nil
	}
	s := status.Convert(err)
	err = fmt.Errorf("gRPC to %s: %s: %s", t.addr, s.Code(), s.Message())
	retry := &temporary{error: err, unreachable: t.conn.GetState() == connectivity.TransientFailure}
	asked := false
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			retry.after, asked = info.GetRetryDelay().AsDuration(), true
		}
	}
	switch s.Code() {
	case codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss:
		// gRPC keeps only the text of a failed handshake.
		if !strings.Contains(s.Message(), "tls: failed to verify certificate") {
			return response, retry
		}
	case codes.ResourceExhausted:
		if asked {
			return response, retry
		}
		return response, &tooLarge{err}
	case codes.InvalidArgument:
		// Parley's ingest avoids gRPC's own code for this, on which the Sessionizer stalls.
		if strings.HasPrefix(s.Message(), "request too large") {
			return response, &tooLarge{err}
		}
	case codes.Unauthenticated, codes.PermissionDenied:
		return response, fmt.Errorf("%w: %w", ErrDenied, err)
	}
	return response, err
}
