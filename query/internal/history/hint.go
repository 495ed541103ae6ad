package history

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"parley/query/internal/access"
	"parley/shared/index/history"
	"parley/shared/store"
)

// near is how far from the asked time a change is pointed out.
const near = int64(time.Hour / time.Millisecond)

// hint explains an empty history by the first wider one that is not: in the hour after or before,
// without the filters of its calls, of failed calls, or else for the last name alone and in any case.
func (f finder) hint(ctx context.Context, r *access.Reader) (string, error) {
	asked := f.path.String()
	unfiltered := finder{index: f.index, path: f.path, span: store.Always}
	after, before, failed := f, f, unfiltered
	after.span, before.span = store.Span{From: f.span.To, To: f.span.To + near}, store.Span{From: f.span.From - near, To: f.span.From}
	failed.failed = true
	for _, wider := range []struct {
		finder
		applies bool
		hint    string
	}{
		{after, f.span.To != store.Always.To, "the path has a change in the hour after that time, and its call may have begun within it; ask for a later end"},
		{before, f.span.From != store.Always.From, "the path has a change in the hour before that time; ask for an earlier start"},
		{unfiltered, f.tool != "" || f.operation != "" || f.failed || f.span != store.Always, "the path has changes, but none of that time, tool, operation or outcome"},
		{failed, true, "the path has only edits that failed; the filter failed lists them"},
	} {
		if !wider.applies {
			continue
		} else if changes, err := wider.find(ctx, nil, 1); err != nil || len(changes) > 0 {
			return wider.hint, err
		}
	}
	if name, err := history.ParseQuery(path.Base(asked)); err == nil {
		unfiltered.path, unfiltered.path.AnyCase = name, true
		changes, err := unfiltered.find(ctx, nil, 1)
		if err != nil {
			return "", err
		} else if len(changes) > 0 {
			hint := fmt.Sprintf("no change has the path %.200q; did you mean %.200q?", asked, changes[0].Path)
			return strings.ReplaceAll(hint, `\\`, `\`), disclose(ctx, r, changes[:1])
		}
	}
	if strings.ContainsAny(asked, "*?") {
		return "a path takes no wildcards; give a whole name, or the directory", nil
	}
	return "a path matches whole names, such as config.yaml or var/uploads; search finds a part of one", nil
}
