package graph

import (
	"context"
	"fmt"
	"io"

	"github.com/graph-gophers/graphql-go"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/files"
	"parley/query/internal/view"
	"parley/shared/store"
)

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
		return new(fmt.Sprintf("no round of conversation %.*s is stored for this service", store.MaxKeyBytes, c.Conversation)), nil
	}
	return nil, r.failed(ctx, err)
}

type viewArguments struct {
	Condition conversationCondition
	Debug     *bool
}

type conversationView struct {
	ErrorReason    *string
	YAML           *placeholder
	DebuggingTrace *debuggingTrace
}

func (r *resolver) GetConversationView(ctx context.Context, args viewArguments) (*conversationView, error) {
	ctx, endTrace := startTrace(ctx, args.Debug, "Query AI agent conversation view", args)
	text, err := access.Attempt(callOf(ctx).reader, func(reader *access.Reader) (*placeholder, error) {
		return r.yaml(ctx, reader, args.Condition.ref())
	})
	reason, err := r.reason(ctx, args.Condition, err)
	if err != nil {
		return nil, err
	}
	traced, err := endTrace()
	return &conversationView{ErrorReason: reason, YAML: text, DebuggingTrace: traced}, err
}

func (r *resolver) yaml(ctx context.Context, reader *access.Reader, ref access.Ref) (*placeholder, error) {
	call := callOf(ctx)
	v, err := r.documents.Open(ctx, reader, ref)
	if err != nil {
		return nil, err
	}
	if v.Bytes() > maxFieldBytes {
		return nil, errTooLarge
	}
	// A usual document compresses to a tenth of its files.
	field, err := call.newField(ctx, v.Bytes()/4)
	if err != nil {
		return nil, err
	}
	text, _, err := field.add(func(w io.Writer) error { return v.Write(ctx, w, view.YAML) })
	return text, err
}

type rawFilesArguments struct {
	Condition conversationCondition
	Files     *identifiers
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
	Body       *placeholder
}

func (r *resolver) GetConversationRawFiles(ctx context.Context, args rawFilesArguments) (*conversationRawFiles, error) {
	ctx, endTrace := startTrace(ctx, args.Debug, "Query AI agent conversation raw files", args)
	answer, err := access.Attempt(callOf(ctx).reader, func(reader *access.Reader) (*conversationRawFiles, error) {
		return rawFiles(ctx, reader, args)
	})
	if err != nil {
		answer = &conversationRawFiles{}
		answer.ErrorReason, err = r.reason(ctx, args.Condition, err)
		if err != nil {
			return nil, err
		}
	}
	answer.DebuggingTrace, err = endTrace()
	return answer, err
}

func rawFiles(ctx context.Context, reader *access.Reader, args rawFilesArguments) (*conversationRawFiles, error) {
	names, err := args.Files.strings()
	if err != nil {
		return nil, err
	}
	call := callOf(ctx)
	purpose, bodies := "names", graphql.HasSelectedField(ctx, "files.body")
	if bodies {
		purpose = "files"
	}
	chosen, err := files.OpenRaw(ctx, reader, args.Condition.ref(), names, purpose)
	if err != nil {
		return nil, err
	}
	answer := &conversationRawFiles{}
	byKey := map[string]*conversationRawFile{}
	for _, f := range chosen.List() {
		if err := call.holdRow(f.Name, f.Session, f.Digest); err != nil {
			return nil, err
		}
		byKey[f.Label()] = newRawFile(&f.File)
		answer.Files = append(answer.Files, byKey[f.Label()])
	}
	if !bodies {
		return answer, nil
	}
	if chosen.Bytes() > maxFieldBytes {
		return nil, errTooLarge
	}
	field, err := call.newField(ctx, chosen.Bytes())
	if err != nil {
		return nil, err
	}
	return answer, chosen.Read(ctx, func(f access.Served) error {
		if f.Corrupt != "" {
			answer.ErrorReason = new(f.Corrupt)
			return nil
		}
		body, valid, err := field.add(func(w io.Writer) error { return f.Body.Write(ctx, w) })
		if err != nil {
			return err
		}
		byKey[f.Label()].Body = body
		if !valid {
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
