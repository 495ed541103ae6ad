package providerbody

import "parley/shared/format/strictjson"

// Continues returns the provider's id for the call whose thread a request continues, or "".
// Such a request holds only what is new: the model also saw that call's prompt and reply.
// The call's node, if the conversation has it, is sessionflow.ID("call", id).
func Continues(request []byte) string {
	body := strictjson.Parse(request)
	if id := body.Get("thread").Get("previous_message_id"); id.HasText() {
		return id.Text() // Anthropic's Messages
	}
	return body.Get("previous_response_id").Text() // OpenAI's Responses
}
