package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/shared/index"
	"parley/shared/store"
)

// A group of files is held in memory and written together. One is read while another is written.
const (
	groupFiles    = 1000
	groupBytes    = 32 << 20
	groupsAtATime = 2
)

// taskDelay keeps the indexer off a task while its file is being written.
const taskDelay = 10 * time.Second

// copyFiles takes files in the order of their listings. It returns the owners of any that the source has removed since.
func (c *copier) copyFiles(ctx context.Context, files []store.File) (gone []key, err error) {
	groups, ctx := errgroup.WithContext(ctx)
	groups.SetLimit(groupsAtATime)
	for group := range store.Batches(files, groupFiles, groupBytes, func(f store.File) int64 { return f.Bytes }) {
		groups.Go(func() error {
			uploads, err := c.read(ctx, group, func(f *store.File) {
				c.note(func() { gone, c.result.Settled = append(gone, key{Sender: f.Sender, Conversation: f.Owner()}), false })
			})
			if err != nil {
				return err
			}
			return c.write(ctx, uploads)
		})
	}
	err = groups.Wait()
	return gone, err
}

// read returns the files whose bytes have their digest. A corrupt one is not copied, so
// that every run names it until a push has repaired it.
func (c *copier) read(ctx context.Context, files []store.File, gone func(*store.File)) ([]store.Upload, error) {
	all := runs(files)
	sound := make([][]store.Upload, len(all))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, run := range all {
		group.Go(func() error {
			var raw []byte
			for body, err := range c.from.Bodies(ctx, run, store.Window{Files: 100, Bytes: 8 << 20}) {
				if errors.Is(err, store.ErrGone) {
					sound[i] = nil
					gone(&run[0])
					return nil
				} else if err != nil {
					return err
				}
				if raw, err = body.Unpack(raw); err != nil {
					c.fault(body.File.Sender, err)
					continue
				}
				sound[i] = append(sound[i], store.Upload{File: body.File, Packed: body.Packed})
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(sound...), err
}

// runs cuts files into the lists that Bodies takes: of one owner, and ascending strictly.
func runs(files []store.File) (all [][]store.File) {
	start := 0
	for i := range files {
		if next := i + 1; next == len(files) || files[next].Sender != files[i].Sender || files[next].Owner() != files[i].Owner() || files[next].Number <= files[i].Number {
			all, start = append(all, files[start:next]), next
		}
	}
	return all
}

// write queues data files before it stores them, since a later run does not return to a file
// that the target holds. It queues them again afterwards, due at once.
func (c *copier) write(ctx context.Context, uploads []store.Upload) error {
	if len(uploads) == 0 {
		return nil
	}
	early := index.Tasks(each(uploads, func(u *store.Upload) store.File { return u.File }), time.Now())
	for i := range early {
		early[i].Due = time.Now().Add(taskDelay)
	}
	versions, err := c.to.PutTasks(ctx, early)
	if err != nil {
		return fmt.Errorf("queue files for the indexer: %w", err)
	}
	outcomes, err := c.to.PutFiles(ctx, uploads)
	if err != nil {
		return err
	}
	var stored []store.File
	for _, s := range outcomes {
		if s.TooLarge != nil {
			c.fault(s.Sender, fmt.Errorf("%s: %w", s.Label(), s.TooLarge))
		} else {
			stored = append(stored, s.File)
		}
	}
	c.note(func() {
		for i := range stored {
			c.progress.Copied.add(&stored[i])
			c.result.Held.add(&stored[i])
			c.result.Settled = false
		}
	})
	if _, err := c.to.PutTasks(ctx, index.Tasks(stored, time.Now())); err != nil {
		return fmt.Errorf("queue files for the indexer: %w", err)
	}
	if len(stored) == len(uploads) {
		return nil
	}
	// Only the tasks of the files that were refused are still at these versions.
	for i := range early {
		early[i].Version = versions[i]
	}
	return c.to.DeleteTasks(ctx, early)
}
