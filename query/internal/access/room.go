package access

import (
	"errors"
	"fmt"
)

// lacksRoom ends a read that has found that it needs this many bytes to rebuild provider bodies.
type lacksRoom int64

func (l lacksRoom) Error() string { return fmt.Sprintf("rebuilding needs %d bytes", int64(l)) }

// usualRoom is enough to rebuild most provider bodies.
const usualRoom = 4 << 20

// withRoom runs a read of provider body files of that many bytes. The read reserves room
// for rebuilding besides its other memory, and is run again if it lacks room: only a recipe
// tells its body's size, and to wait for more while holding some could deadlock.
func withRoom(bodyFileBytes int64, read func(room int64) error) error {
	for room := min(inlinedGrowth*bodyFileBytes, usualRoom); ; {
		err := read(room)
		need, lacks := errors.AsType[lacksRoom](err)
		if !lacks {
			return err
		}
		room = max(int64(need), 2*room)
	}
}
