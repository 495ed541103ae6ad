package graph

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/graph-gophers/graphql-go"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/files"
	"parley/query/internal/view"
	"parley/shared/config"
	"parley/shared/store"
)

// maxInlineBytes bounds the files behind one field, since a GraphQL answer is built in memory.
const maxInlineBytes = 512 << 20

var errTooLarge = fmt.Errorf("the files come to more than %s, the limit of one GraphQL field; name fewer files, or use the view route, the files route or parley export, which stream", config.Size(maxInlineBytes))

type conversationCondition struct {
	Service      serviceCondition
	Conversation identifier
	Instance     *instanceCondition
}

func (c conversationCondition) ref() access.Ref {
	from := sender(c.Service, c.Instance)
	return access.Ref{Selector: api.Selector{Service: from.Service, Instance: from.Instance, Conversation: string(c.Conversation)}}
}

// reason turns "not found" into an errorReason, and leaves any other error as one.
func (r *resolver) reason(ctx context.Context, c conversationCondition, err error) (*string, error) {
	if access.IsNotFound(err) {
		return new(fmt.Sprintf("no round of conversation %s is stored for this service", c.Conversation)), nil
	}
	return nil, r.failed(ctx, err)
}

type viewArguments struct {
	Condition conversationCondition
	Debug     *bool
}

type conversationView struct {
	ErrorReason    *string
	YAML           *string
	DebuggingTrace *debuggingTrace
}

func (r *resolver) GetConversationView(ctx context.Context, args viewArguments) (*conversationView, error) {
	ctx, endTrace := startTrace(ctx, args.Debug, "Query AI agent conversation view", args)
	text, err := r.yaml(ctx, args.Condition.ref())
	reason, err := r.reason(ctx, args.Condition, err)
	if err != nil {
		return nil, err
	}
	return &conversationView{ErrorReason: reason, YAML: text, DebuggingTrace: endTrace()}, nil
}

func (r *resolver) yaml(ctx context.Context, ref access.Ref) (*string, error) {
	call := callOf(ctx)
	v, err := r.documents.Open(ctx, call.reader, ref)
	if err != nil {
		return nil, err
	}
	if v.Bytes() > maxInlineBytes {
		return nil, errTooLarge
	}
	if err := call.reserve(ctx, v.Bytes()); err != nil {
		return nil, err
	}
	var text strings.Builder
	if err := v.Write(ctx, &text, view.YAML); err != nil {
		return nil, err
	}
	return new(text.String()), nil
}

type rawFilesArguments struct {
	Condition conversationCondition
	Files     *[]identifier
	Debug     *bool
}

type conversationRawFiles struct {
	ErrorReason    *string
	Files          []*conversationRawFile
	DebuggingTrace *debuggingTrace
}

type conversationRawFile struct {
	ID         identifier
	Format     string
	Session    *identifier
	Seq, Round *int32
	Digest     string
	Bytes      int32
	Timestamp  long
	Body       *string
}

func (r *resolver) GetConversationRawFiles(ctx context.Context, args rawFilesArguments) (*conversationRawFiles, error) {
	ctx, endTrace := startTrace(ctx, args.Debug, "Query AI agent conversation raw files", args)
	answer, err := rawFiles(ctx, args)
	if err != nil {
		answer = &conversationRawFiles{}
		answer.ErrorReason, err = r.reason(ctx, args.Condition, err)
		if err != nil {
			return nil, err
		}
	}
	answer.DebuggingTrace = endTrace()
	return answer, nil
}

func rawFiles(ctx context.Context, args rawFilesArguments) (*conversationRawFiles, error) {
	var names []string
	if args.Files != nil {
		names = make([]string, len(*args.Files))
		for i, id := range *args.Files {
			names[i] = string(id)
		}
	}
	call := callOf(ctx)
	chosen, err := files.OpenRaw(ctx, call.reader, args.Condition.ref(), names)
	if err != nil {
		return nil, err
	}
	answer := &conversationRawFiles{}
	byKey := map[string]*conversationRawFile{}
	for _, f := range chosen.List() {
		byKey[f.Label()] = newRawFile(&f.File)
		answer.Files = append(answer.Files, byKey[f.Label()])
	}
	if !graphql.HasSelectedField(ctx, "files.body") {
		return answer, nil
	}
	if chosen.Bytes() > maxInlineBytes {
		return nil, errTooLarge
	}
	if err := call.reserve(ctx, chosen.Bytes()); err != nil {
		return nil, err
	}
	var total int64
	return answer, chosen.Read(ctx, func(f access.Served) error {
		if f.Corrupt != "" {
			answer.ErrorReason = new(f.Corrupt)
			return nil
		}
		// Under hide, a file can be served larger than it is stored.
		total += f.Body.Bytes
		if total > maxInlineBytes {
			return errTooLarge
		}
		var body strings.Builder
		body.Grow(int(f.Body.Bytes))
		if err := f.Body.Write(ctx, &body); err != nil {
			return err
		}
		byKey[f.Label()].Body = new(body.String())
		if !utf8.ValidString(body.String()) {
			answer.ErrorReason = new(fmt.Sprintf("%s is not valid UTF-8, so its body here is not exact; the files route and parley export give its bytes", f.Name))
		}
		return nil
	})
}

func newRawFile(f *store.File) *conversationRawFile {
	file := &conversationRawFile{ID: identifier(f.Name), Digest: f.Digest, Bytes: toInt(f.Bytes), Timestamp: long(f.Time)}
	if f.Format == store.SessionFlow {
		file.Format = "SF"
		file.Round = new(toInt(f.Number))
	} else {
		file.Format = "SD"
		file.Seq = new(toInt(f.Number))
		file.Session = new(identifier(f.Session))
	}
	return file
}
