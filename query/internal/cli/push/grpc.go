package push

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"parley/shared/format/wire"
)

type grpcTransport struct {
	addr, token string
	conn        *grpc.ClientConn
	creds       *watchedCredentials
}

func newGRPC(addr string, secure bool, c Config) (*grpcTransport, error) {
	creds := &watchedCredentials{TransportCredentials: insecure.NewCredentials()}
	if secure {
		creds.TransportCredentials = credentials.NewTLS(c.TLS)
	}
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(creds), grpc.WithUserAgent(userAgent))
	return &grpcTransport{addr: addr, token: c.Token, conn: conn, creds: creds}, err
}

func (t *grpcTransport) close() error { return t.conn.Close() }

func (t *grpcTransport) export(ctx context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	if t.token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+t.token)
	}
	t.conn.ResetConnectBackoff() // the caller has waited already
	var receiver peer.Peer       // stays empty unless the call went out on a connection
	response, err := plogotlp.NewGRPCClient(t.conn).Export(ctx, request, grpc.Peer(&receiver))
	if err != nil {
		return response, t.failure(status.Convert(err), receiver.Addr == nil)
	}
	return response, nil
}

func (t *grpcTransport) failure(s *status.Status, unreachable bool) error {
	err := fmt.Errorf("gRPC to %s: %s: %s", t.addr, s.Code(), s.Message())
	if cause := t.creds.untrusted.Load(); cause != nil {
		return &untrusted{err, cause}
	}
	retry := &temporary{error: err, message: s.Message(), unreachable: unreachable}
	asked := false
	for _, detail := range s.Details() {
		switch info := detail.(type) {
		case *errdetails.RetryInfo:
			retry.after = info.GetRetryDelay().AsDuration()
			asked = true
		case *errdetails.ErrorInfo:
			if info.GetReason() == wire.TooLarge {
				return &tooLarge{err}
			}
		}
	}
	switch s.Code() {
	case codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss:
		return retry
	case codes.ResourceExhausted:
		if asked {
			return retry
		}
		return &tooLarge{err}
	case codes.Unauthenticated, codes.PermissionDenied:
		return fmt.Errorf("%w: %w", ErrDenied, err)
	}
	return err
}

// watchedCredentials keep the certificate error of the last handshake, which gRPC
// passes on only as text.
type watchedCredentials struct {
	credentials.TransportCredentials
	untrusted atomic.Pointer[tls.CertificateVerificationError]
}

func (c *watchedCredentials) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := c.TransportCredentials.ClientHandshake(ctx, authority, raw)
	cause, _ := errors.AsType[*tls.CertificateVerificationError](err)
	c.untrusted.Store(cause)
	return conn, info, err
}

// untrusted is gRPC's report of a failed handshake, with its cause attached.
type untrusted struct {
	error
	cause *tls.CertificateVerificationError
}

func (u *untrusted) Unwrap() error { return u.cause }
