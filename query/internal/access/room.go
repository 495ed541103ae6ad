package access

import (
	"errors"

	"parley/query/internal/withhold"
)

// errLacksRoom ends a read that has found its room too small, and has enlarged it for the next try.
var errLacksRoom = errors.New("the provider bodies need more memory than was reserved")

// usualRoom is enough to rebuild most provider bodies.
const usualRoom = 4 << 20

// room is the memory that a read of provider bodies needs besides their files.
type room struct {
	recipes, rebuild int64
	// held is what the recipes have taken so far, and full whether that was ever too much.
	held int64
	full bool
}

func (r *room) bytes() int64 { return r.recipes + r.rebuild }

func (r *room) count(bytes int64) bool {
	r.held += bytes
	r.full = r.full || r.held > r.recipes
	return !r.full
}

// hold gives a file to the filter, if its recipes fit.
func (r *room) hold(filter *withhold.Filter, seq int64, body []byte) error {
	filter.CountWith(r.count)
	if filter.Hold(seq, body); r.full {
		return errLacksRoom
	}
	return nil
}

// fit checks that each body of a held file can be rebuilt.
func (r *room) fit(filter *withhold.Filter, seq int64) error {
	if need := filter.Needs(seq); need > r.rebuild {
		r.rebuild = max(need, 2*r.rebuild)
		return errLacksRoom
	}
	return nil
}

// withRoom runs a read of provider body files of that many bytes. The read reserves its room
// besides its other memory, and is run again if it lacks room: only the recipes tell
// what they need, and to wait for more while holding some could deadlock.
func (c *Conversation) withRoom(bodyFileBytes int64, read func(*room) error) error {
	usual := min(inlinedGrowth*bodyFileBytes, usualRoom)
	most := max(c.reader.gate.settings.MaxViewBytes-bodyFileBytes, usualRoom)
	r := room{recipes: min(bodyFileBytes/2+usual/4, most), rebuild: usual}
	for {
		switch err := read(&r); {
		case !errors.Is(err, errLacksRoom):
			return err
		case r.full && r.recipes == most:
			return c.tooLarge()
		case r.full:
			r = room{recipes: min(max(r.held, 3*r.recipes), most), rebuild: r.rebuild}
		}
		r.held = 0
	}
}
