package api

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
)

const conversationsPath = "/api/v1/conversations"

func (s Selector) path(route string) string {
	return conversationsPath + "/" + url.PathEscape(s.Conversation) + "/" + route
}

// The media types that ask for each form of a document.
const (
	ViewJSON = "application/vnd.skywalking.asz.view+json"
	ViewYAML = "application/vnd.skywalking.asz.view+yaml"
)

// OpenView streams a conversation's asz.view document as [ViewJSON] or [ViewYAML].
func (c *Client) OpenView(ctx context.Context, s Selector, mediaType string) (io.ReadCloser, error) {
	return c.Open(ctx, s.path("view"), Encode(s), mediaType)
}

// View returns a conversation's document.
func (c *Client) View(ctx context.Context, s Selector) (*Document, error) {
	doc, err := get[Document](ctx, c, s.path("view"), s)
	if err == nil && doc.Summary.State != "verified" {
		doc.Expired, err = c.Expired(ctx, s)
	}
	return &doc, err
}

// Node returns one node of a conversation, without fetching the whole document.
func (c *Client) Node(ctx context.Context, s Selector, id string) (*Node, error) {
	answer, err := get[struct{ Talk Node }](ctx, c, s.path("talk"), TalkRequest{Selector: s, ID: id})
	if err != nil {
		return nil, err
	}
	for n := range answer.Talk.All() {
		if n.ID == id {
			return n, nil
		}
	}
	return nil, fmt.Errorf("the talk that holds %s does not show it", id)
}

// MaxPartsRead is how many records [Client.ReadParts] reads.
const MaxPartsRead = 1000

// ReadParts sets the Parts of the document's steps that [Node.HidesParts] and of its
// [Document.PrecededCalls], with a request for each. Those of a record that cannot be had stay nil.
func (c *Client) ReadParts(ctx context.Context, s Selector, doc *Document) error {
	lacks, preceded, read := doc.Lacks(), doc.PrecededCalls(), 0
	for _, root := range slices.Concat(doc.Talks, doc.Loose) {
		for n := range root.All() {
			if !n.HidesParts() && !preceded[n] || lacks(n.Ref) != "" || read == MaxPartsRead {
				continue
			}
			read++
			record, err := get[struct{ Parts []Part }](ctx, c, s.path(fmt.Sprintf("records/%d/%d", n.Ref.Seq, n.Ref.Row)), s)
			if err == nil {
				n.Parts = append([]Part{}, record.Parts...)
			} else if ctx.Err() != nil {
				return err
			}
		}
	}
	return nil
}

// Body returns the provider body at a ref, byte for byte.
func (c *Client) Body(ctx context.Context, s Selector, at Ref) ([]byte, error) {
	body, err := c.Open(ctx, s.path(fmt.Sprintf("bodies/%d/%d", at.Seq, at.Row)), Encode(s), "*/*")
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

// Verify has the service check a conversation.
func (c *Client) Verify(ctx context.Context, s Selector) (Verification, error) {
	return get[Verification](ctx, c, s.path("verification"), s)
}
