package access

import (
	"context"
	"fmt"

	"parley/shared/store"
)

// HasColdStage reports whether coldStage selects anything: the operator moves
// conversations there, or one is there already. The answer is the same for every reader.
func (r *Reader) HasColdStage(ctx context.Context) (bool, error) {
	if r.gate.settings.ColdAfter > 0 {
		return true, nil
	}
	for h, err := range r.gate.store.Heads(ctx, store.HeadQuery{Stage: store.Cold, PageSize: 10}) {
		if err != nil {
			return false, fmt.Errorf("look for cold conversations: %w", err)
		}
		if h.Readable() {
			return true, nil
		}
	}
	return false, nil
}

// EffectiveStage is the stage to answer from. If there is no cold stage, a request for
// it is answered from the hot one.
func (r *Reader) EffectiveStage(ctx context.Context, asked store.Stage) (store.Stage, error) {
	if asked != store.Cold {
		return asked, nil
	}
	if has, err := r.HasColdStage(ctx); err != nil || !has {
		return store.Hot, err
	}
	return store.Cold, nil
}

// checkStage returns a NotFoundError if ref asks for another stage than the one that
// holds the conversation.
func (r *Reader) checkStage(ctx context.Context, ref Ref, holder store.Stage) error {
	if ref.Stage == "" || ref.Stage == holder {
		return nil
	}
	asked, err := r.EffectiveStage(ctx, ref.Stage)
	if err != nil || asked == holder {
		return err
	}
	return NotFound("conversation %s is in the %s stage; ask with coldStage=%t", ref.Conversation, holder, holder == store.Cold)
}
