package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"parley/shared/service/reload"
)

// loadCertificate leaves s.certificate nil when TLS is off.
func (s *Service) loadCertificate() (err error) {
	certFile := s.settings.tlsCert
	keyFile := s.settings.tlsKey
	if certFile == "" && keyFile == "" {
		return nil
	}
	if certFile == "" || keyFile == "" {
		return errors.New("--tls-cert and --tls-key must be set together")
	}
	s.certificate, err = reload.Open(parseKeyPair, certFile, keyFile)
	if err != nil {
		return s.certificateError(err)
	}
	reload.Expose(s.Metrics, "tls", s.certificate.Broken)
	return nil
}

func parseKeyPair(files [][]byte) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair(files[0], files[1])
	return &pair, err
}

func (s *Service) certificateError(err error) error {
	return fmt.Errorf("read --tls-cert %s and --tls-key %s: %w", s.settings.tlsCert, s.settings.tlsKey, err)
}

// watchCertificate follows the files of the key pair until the context ends.
func (s *Service) watchCertificate(ctx context.Context) {
	if s.certificate == nil {
		return
	}
	s.certificate.Watch(ctx, func(_ *tls.Certificate, err error) {
		if err != nil {
			s.Log.Error().Err(s.certificateError(err)).Msg("the last good certificate stays in use")
		}
	})
}

func (s *Service) tlsConfig() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Get(), nil },
	}
}
