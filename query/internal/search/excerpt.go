package search

import (
	"context"
	"slices"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/files"
	"parley/shared/format/sessiondata"
)

// anyHeader lets a line be read without its file.
const anyHeader = `{"h":1,"schema":"sd/1","kind":"transcript","dialect":"any","src":"any","session":"any"}` + "\n"

// Excerpt returns the snippet that a search has for one record, so that a link need carry no stored text.
func Excerpt(ctx context.Context, r *access.Reader, req api.ExcerptRequest) (api.Excerpt, error) {
	excerpt := api.Excerpt{Matches: []api.Match{}}
	words, err := parseWords(req.Words)
	if err != nil {
		return excerpt, err
	}
	err = files.Record(ctx, r, req.RecordRequest, func(line []byte) error {
		file, err := sessiondata.NewReader(slices.Concat([]byte(anyHeader), line, []byte("\n")))
		if err != nil {
			return err
		}
		for record := range file.Records() {
			if match, ok := words.Find(&file.Header, record, nil); ok {
				excerpt = api.Excerpt{Snippet: match.Snippet, Matches: marks(&match)}
			}
		}
		return nil
	})
	return excerpt, err
}
