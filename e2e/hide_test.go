package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

func TestWhatTheSenderDoesNotFlagIsHiddenUnderEachName(t *testing.T) {
	const input = "PROMPTINPUT, which checks links"
	body := func(role, text string) string {
		return fmt.Sprintf(`{"id":%q,"parts":[{"k":"data","data":{"schema":"provider_body/1","role":%[1]q,"sha256":%q,"bytes":%d,"segments":[{"lit":%q}]}}]}`,
			role, harness.Digest([]byte(text)), len(text), text)
	}
	c := harness.NewChain("c")
	c.Say("ordinary")
	c.Land(
		`{"from":"runtime","parts":[{"k":"text","text":"EITHERBLOB"}]}`,
		`{"id":"s","from":"runtime","parts":[{"k":"data","data":{"type":"api-request-shape","shape":{"system":"EITHERSHAPE"}}}]}`,
		`{"id":"d","from":"runtime","flags":["injected"],"parts":[{"k":"data","data":{"surfacedDefinitions":[{"description":"TOOLSURFACED"}]}}]}`)
	c.Kind = "provider_body"
	c.Land(
		body("request", `{"messages":[{"content":"ordinary <r>`+input+`</r>"},{"type":"tool_addition","tool":{"definition":{"description":"TOOLADDED"}}}]}`),
		body("response", `data: {"response":{"instructions":"PROMPTECHO","tools":[{"description":"TOOLECHO"}],"output":"ordinary"}}`+"\n\n"))
	c.Kind = "transcript"
	c.Land(`{"flags":["external_input","system_prompt"],"parts":[{"k":"text","text":"` + input + `"}]}`)
	c.Round()

	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, c.Files()...)
		for hide, hidden := range map[string][]string{
			"":                           nil,
			"system_prompt":              {"EITHER", "PROMPT"},
			"tool_schemas":               {"EITHER", "TOOL"},
			"system_prompt,tool_schemas": {"EITHER", "PROMPT", "TOOL"},
		} {
			q := suite.Query(t, s.Store, "--hide", hide)
			get := func(paths ...string) (text string) {
				for _, path := range paths {
					text += q.Get(t, "/api/v1/conversations/c/"+path+senderQuery(sender)).Want(t, http.StatusOK).Text()
				}
				return text
			}
			// check holds that a read shows exactly those of the words that are not hidden.
			check := func(read, text string, words ...string) {
				for _, word := range words {
					want := true
					for _, prefix := range hidden {
						want = want && !strings.HasPrefix(word, prefix)
					}
					if strings.Contains(text, word) != want {
						t.Errorf("under hide %q, %s shows %s: %v", hide, read, word, !want)
					}
				}
			}
			inRecords := []string{"EITHERBLOB", "EITHERSHAPE", "TOOLSURFACED"}
			inBodies := []string{"ordinary", "PROMPTINPUT", "TOOLADDED", "PROMPTECHO", "TOOLECHO"}
			check("the view", get("view"), inRecords...)
			check("a record", get("records/2/1", "records/2/2", "records/2/3"), inRecords...)
			check("a body's record", get("records/3/1", "records/3/2"), inBodies...)
			check("a body", get("bodies/3/1", "bodies/3/2"), inBodies...)
			check("the files route", q.Get(t, sender.FilesPath("c", "c", 2, 3)).Text(), append(inBodies, inRecords...)...)
			check("GraphQL", q.TryGraphQL(t, `query ($c: ConversationCondition!) { getConversationRawFiles(condition: $c) { files { body } } }`,
				harness.Vars{"c": sender.Condition().With("conversation", "c")}).Text(), append(inBodies, inRecords...)...)
			for _, word := range []string{"EITHERBLOB", "TOOLSURFACED"} {
				check("search", fmt.Sprint(searchAll(t, q.Client, sender, word)), word)
			}
		}
	})
}
