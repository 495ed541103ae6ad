package otlp

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
)

const (
	typeProtobuf = "application/x-protobuf"
	typeJSON     = "application/json"
)

// HTTP returns the handler of OTLP/HTTP.
func (rc *Receiver) HTTP() http.Handler {
	routes := map[string]signal{"/v1/logs": signalLogs, "/v1/metrics": signalMetrics}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := pace(w, r, rc.config.StallTimeout)
		contentType, enc, unsupported := rc.negotiate(r)
		open := func() (*message, error) {
			if unsupported != nil {
				return nil, unsupported
			}
			compression, err := compressionOf("Content-Encoding", r)
			return &message{body: body, length: r.ContentLength, compression: compression, encoding: enc}, err
		}

		var response []byte
		var err error
		switch s, known := routes[r.URL.Path]; {
		case !known:
			err = fmt.Errorf("%w: parley-ingest takes POST /v1/logs and /v1/metrics; parley-query serves the reads", errNoRoute)
		case r.Method != http.MethodPost:
			err = fmt.Errorf("%w: %s takes POST", errMethod, r.URL.Path)
		default:
			response, err = rc.export(call{"http", s, r, body, open})
		}
		code := http.StatusOK
		if err != nil {
			code, response = refuse(w.Header(), enc, err)
		}
		w.Header().Set("Content-Type", contentType)
		rc.answerHTTP(w, r, body, code, response)
	})
}

// negotiate picks the encoding of the request and of its answer, which is JSON
// when the request's is unknown.
func (rc *Receiver) negotiate(r *http.Request) (string, *encoding, error) {
	given := r.Header.Get("Content-Type")
	switch mediaType, _, _ := mime.ParseMediaType(given); mediaType {
	case typeProtobuf, "application/protobuf":
		return mediaType, rc.protobuf, nil
	case typeJSON:
		return mediaType, rc.json, nil
	}
	return typeJSON, rc.json, fmt.Errorf("%w: Content-Type is %.80q; send %s or %s", errUnsupported, given, typeProtobuf, typeJSON)
}

func refuse(header http.Header, enc *encoding, err error) (code int, body []byte) {
	r := refusalFor(err)
	switch r.http {
	case http.StatusTooManyRequests:
		header.Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="parley"`)
	case http.StatusMethodNotAllowed:
		header.Set("Allow", http.MethodPost)
	}
	// A status fails to encode only for invalid UTF-8, which its message is cleared of.
	body, _ = enc.encodeStatus(r.status(err).Proto())
	return r.http, body
}

func (rc *Receiver) answerHTTP(w http.ResponseWriter, r *http.Request, body *pacedBody, code int, response []byte) {
	// Closing an HTTP/1 connection on a client that is still sending resets it, and
	// the client sees that in place of the refusal. So the rest is read and dropped.
	early := r.ProtoMajor == 1 && body.err == nil
	if early {
		w.Header().Set("Connection", "close")
		_ = body.controller.EnableFullDuplex()
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(response)))
	rc.boundWrite(w)
	w.WriteHeader(code)
	if _, err := w.Write(response); err == nil && early && body.controller.Flush() == nil {
		_, _ = io.CopyN(io.Discard, body, 4*int64(rc.config.MaxRequestBytes))
	}
}
