package mcp

import (
	"context"
	"net/url"
	"reflect"
	"strings"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/auth"
)

type tool struct {
	name, action, description string
	need                      auth.Permission
	// request embeds that of the tool's route, so both take the same parameters.
	request   reflect.Type
	takesLink bool
	// rows is the limit of a call that gives none, if that is not the route's.
	rows string
	// meanings outranks the common ones.
	meanings map[string]string
	read     func(ctx context.Context, r *access.Reader, page string, params url.Values) (*answer, error)
}

// reading completes a tool with the function that answers it.
func reading[Request any](read func(ctx context.Context, r *access.Reader, page string, req Request) (*answer, error), t tool) tool {
	t.request = reflect.TypeFor[Request]()
	_, t.takesLink = t.request.FieldByName("Link")
	t.read = func(ctx context.Context, r *access.Reader, page string, params url.Values) (*answer, error) {
		if t.rows != "" && !params.Has("limit") {
			params.Set("limit", t.rows)
		}
		if t.takesLink && !params.Has("service") {
			if err := findService(ctx, r, params); err != nil {
				return nil, err
			}
		}
		req, err := api.Decode[Request](params, nil)
		if err != nil {
			return nil, access.Invalid("%s", strings.Replace(err.Error(), "This route takes", t.name+" takes", 1))
		}
		return read(ctx, r, page, req)
	}
	return t
}

func (s *Server) tools() []tool {
	return []tool{
		reading(listConversations, tool{
			name: "list_conversations", action: "list", need: auth.Read, rows: "20",
			description: "List agents' conversations, newest first, each with its title, person, times, counts and link.",
			meanings:    map[string]string{"conversation": "A conversation's whole id."},
		}),
		reading(searchRecords, tool{
			name: "search", action: "search", need: auth.Read, rows: "20",
			description: "Search what people and agents said and did: messages, reasoning, tool calls and results, changed files and titles. " +
				"Gives snippets, newest first, each with a link for read_steps. Filters alone are a search too. Prompts and media are not searched.",
		}),
		reading(fileHistory, tool{
			name: "file_history", action: "history", need: auth.Read, rows: "20",
			description: "Who created, changed or deleted a file, or anything in a directory, and when. " +
				"Newest first, each with a link for read_steps, which shows the diff and the reason.",
		}),
		reading(s.readSteps, tool{
			name: "read_steps", action: "steps", need: auth.Read,
			description: "Read steps whole: words, tool arguments, results and diffs. For one step, it also gives the instruction and the reasoning that led to it. " +
				"For a talk (one instruction and all the work on it) or a conversation, it gives every step in order. Give a link or a conversation.",
			meanings: map[string]string{"conversation": "The conversation's id."},
		}),
		reading(s.readPrompt, tool{
			name: "read_prompt", action: "body", need: auth.Read,
			description: "Read exactly what the model was sent in the call that made a step: system prompt, tools and messages. " +
				"A body that is too long comes as an outline with its last messages, and offset then pages its exact bytes. " +
				"Give a step's link, or conversation and id.",
			meanings: map[string]string{
				"conversation": "The conversation's id.",
				"offset":       "Give the exact bytes from this one on. 0 is the first.",
			},
		}),
		reading(s.reportUsage, tool{
			name: "usage", action: "usage", need: auth.Usage,
			description: "Sum up model calls, tokens and estimated cost, in groups.",
			meanings:    map[string]string{"limit": "The most rows. Default: as many as fit.", "offset": "The rows to skip."},
		}),
	}
}

// meanings describes each parameter to a model.
var meanings = map[string]string{
	"service":      "The agent's name, such as Claude Code.",
	"instance":     "The sender, such as ann@laptop.",
	"person":       "A person's name or address.",
	"team":         "A team's name.",
	"project":      "A project's name.",
	"conversation": "Only these conversations, by id.",
	"from":         "The earliest time: a date, an RFC 3339 time, yesterday, or an age such as 7d.",
	"to":           "The latest time, included, in the same forms as from.",
	"timezone":     "The zone of dates and times, such as Europe/Paris. Default: UTC.",
	"tz":           "Short for timezone.",
	"limit":        "The most rows, if they fit in maxTokens. Default: 20.",
	"cursor":       "From the previous answer, to go on. Keep the other arguments.",
	"maxTokens":    "The answer's size. Default: 8000.",

	"idPrefix": "The beginning of a conversation's id.",
	"title":    "Text that the title holds.",
	"stage":    "hot or cold storage. Default: both.",

	"q":         "Words that must all occur. A word also matches a beginning, and double quotes ask for an exact phrase. No operators.",
	"tool":      "Only this tool's calls, results and changes, such as Bash.",
	"kind":      "Only this kind of text: message, reasoning, call, result, change or title.",
	"failed":    "Only tool calls that failed.",
	"operation": "Only calls that did this: create, modify, delete, write or move.",
	"path":      "A file or a directory, whole or by its last segments, such as config/dev.yaml or var/uploads.",

	"link":     "A link from another answer or the web page. With id or talk, it stands for its conversation only.",
	"id":       "The id of a step, a model call or a tool use.",
	"talk":     "A talk's id, or its number.",
	"session":  "The session of seq and row. Default: the conversation's own.",
	"seq":      "With row, a record's place, as in a link.",
	"row":      "See seq.",
	"maxBytes": "The most text on a page, if it fits in maxTokens.",
	"clip":     "Cut each text to this many bytes, to skim a long talk. Default: whole.",
	"response": "Read what the model answered, in place of the request.",
	"before":   "Outline the messages before the one with this number.",

	"groupBy": "Any of conversation, person, team, project, service, instance, model, day and month. Default: conversation.",
	"model":   "A model's name.",
	"day":     "One day, such as 2026-03-10.",
	"month":   "One month, such as 2026-03.",
	"sort":    "key (the default), or cost for the dearest first.",
}
