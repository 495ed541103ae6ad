package connect

import (
	"cmp"
	"context"
	"iter"
	"time"

	"parley/shared/store"
)

// metered times every operation of an adapter and counts its failures.
type metered struct {
	store.Store
	m *metrics
}

func (s *metered) Check(ctx context.Context) (err error) {
	defer s.m.start(ctx, "check")(&err)
	return s.Store.Check(ctx)
}

func (s *metered) Files(ctx context.Context, q store.FileQuery) iter.Seq2[store.File, error] {
	return timed(ctx, s.m, "files", s.Store.Files(ctx, q))
}

func (s *metered) Bodies(ctx context.Context, files []store.File, w store.Window) iter.Seq2[store.Body, error] {
	return timed(ctx, s.m, "bodies", s.Store.Bodies(ctx, files, w))
}

func (s *metered) Heads(ctx context.Context, q store.HeadQuery) iter.Seq2[store.Head, error] {
	return timed(ctx, s.m, "heads", s.Store.Heads(ctx, q))
}

func (s *metered) GetHeads(ctx context.Context, keys []store.HeadKey) (_ []store.Head, err error) {
	defer s.m.start(ctx, "get_heads")(&err)
	return s.Store.GetHeads(ctx, keys)
}

func (s *metered) RoundsIn(ctx context.Context, keys []store.HeadKey, span store.Span) (_ []store.ListRow, err error) {
	defer s.m.start(ctx, "rounds_in")(&err)
	return s.Store.RoundsIn(ctx, keys, span)
}

func (s *metered) Sessions(ctx context.Context, q store.SessionQuery) iter.Seq2[store.Session, error] {
	return timed(ctx, s.m, "sessions", s.Store.Sessions(ctx, q))
}

func (s *metered) GetSessions(ctx context.Context, keys []store.SessionKey) (_ []store.Session, err error) {
	defer s.m.start(ctx, "get_sessions")(&err)
	return s.Store.GetSessions(ctx, keys)
}

func (s *metered) Senders(ctx context.Context, service string) iter.Seq2[store.SenderActivity, error] {
	return timed(ctx, s.m, "senders", s.Store.Senders(ctx, service))
}

func (s *metered) InstancesWithRounds(ctx context.Context, service string, span store.Span) (_ []string, err error) {
	defer s.m.start(ctx, "instances_with_rounds")(&err)
	return s.Store.InstancesWithRounds(ctx, service, span)
}

func (s *metered) Totals(ctx context.Context, service string) iter.Seq2[store.SenderTotals, error] {
	return timed(ctx, s.m, "totals", s.Store.Totals(ctx, service))
}

func (s *metered) Rejections(ctx context.Context, service string) iter.Seq2[store.Rejection, error] {
	return timed(ctx, s.m, "rejections", s.Store.Rejections(ctx, service))
}

func (s *metered) Migrate(ctx context.Context, remake ...store.Part) (err error) {
	defer s.m.start(ctx, "migrate")(&err)
	return s.Store.Migrate(ctx, remake...)
}

func (s *metered) LastArrivals(ctx context.Context, files []store.File) (_ map[store.Slot]time.Time, err error) {
	defer s.m.start(ctx, "last_arrivals")(&err)
	return s.Store.LastArrivals(ctx, files)
}

func (s *metered) PutFiles(ctx context.Context, uploads []store.Upload) ([]store.Stored, error) {
	end := s.m.start(ctx, "put_files")
	stored, err := s.Store.PutFiles(ctx, uploads)
	failure := err
	for i := range stored {
		failure = cmp.Or(failure, stored[i].TooLarge)
	}
	end(&failure)
	return stored, err
}

func (s *metered) DeleteFiles(ctx context.Context, files []store.File) (err error) {
	defer s.m.start(ctx, "delete_files")(&err)
	return s.Store.DeleteFiles(ctx, files)
}

func (s *metered) DeleteRounds(ctx context.Context, keys ...store.HeadKey) (err error) {
	defer s.m.start(ctx, "delete_rounds")(&err)
	return s.Store.DeleteRounds(ctx, keys...)
}

func (s *metered) DeleteSessionFiles(ctx context.Context, keys ...store.SessionKey) (err error) {
	defer s.m.start(ctx, "delete_session_files")(&err)
	return s.Store.DeleteSessionFiles(ctx, keys...)
}

func (s *metered) PutHeads(ctx context.Context, heads []store.Head) (_ []store.Version, err error) {
	defer s.m.start(ctx, "put_heads")(&err)
	return s.Store.PutHeads(ctx, heads)
}

func (s *metered) DeleteHeads(ctx context.Context, heads ...store.Head) (err error) {
	defer s.m.start(ctx, "delete_heads")(&err)
	return s.Store.DeleteHeads(ctx, heads...)
}

func (s *metered) PutSessions(ctx context.Context, sessions []store.Session) (_ []store.Version, err error) {
	defer s.m.start(ctx, "put_sessions")(&err)
	return s.Store.PutSessions(ctx, sessions)
}

func (s *metered) DeleteSessions(ctx context.Context, sessions ...store.Session) (err error) {
	defer s.m.start(ctx, "delete_sessions")(&err)
	return s.Store.DeleteSessions(ctx, sessions...)
}

func (s *metered) PutRejections(ctx context.Context, rejections []store.Rejection) (err error) {
	defer s.m.start(ctx, "put_rejections")(&err)
	return s.Store.PutRejections(ctx, rejections)
}
