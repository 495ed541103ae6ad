package history

import (
	"context"
	"fmt"
	"path"
	"strings"

	"parley/query/internal/access"
	"parley/shared/index/history"
	"parley/shared/store"
)

// hint explains an empty history by the first wider one that is not: without the filters of
// its calls, or else for the last name alone and in any case.
func (f finder) hint(ctx context.Context, r *access.Reader) (string, error) {
	asked := f.path.String()
	unfiltered := finder{index: f.index, path: f.path, span: store.Always}
	if f.tool != "" || f.operation != "" || f.failed || f.span != store.Always {
		changes, err := unfiltered.find(ctx, nil, 1)
		if err != nil {
			return "", err
		} else if len(changes) > 0 {
			return "the path has changes, but none of that time, tool, operation or outcome", nil
		}
	}
	if name, err := history.ParseQuery(path.Base(asked)); err == nil {
		unfiltered.path, unfiltered.path.AnyCase = name, true
		changes, err := unfiltered.find(ctx, nil, 1)
		if err != nil {
			return "", err
		} else if len(changes) > 0 {
			return fmt.Sprintf("no change has the path %.200q; did you mean %.200q?", asked, changes[0].Path), disclose(ctx, r, changes[:1])
		}
	}
	if strings.ContainsAny(asked, "*?") {
		return "a path takes no wildcards; give a whole name, or the directory", nil
	}
	return "a path matches whole names, such as config.yaml or var/uploads; search finds a part of one", nil
}
