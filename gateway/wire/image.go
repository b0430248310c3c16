package wire

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif" // The four formats that providers accept.
	_ "image/jpeg"
	_ "image/png"

	_ "golang.org/x/image/webp"
)

// Image is one image of a request. How many tokens it takes depends on the model.
type Image struct {
	// Width and Height are in pixels, and 0 if the request doesn't tell.
	Width, Height int64
	// Detail is OpenAI's "low", "high" or "auto", or empty.
	Detail string
	// Remote marks an image by URL, which can change between a count and the call.
	Remote bool
	// Message is how many messages come before the one that has it.
	Message int
}

// image notes one image, whose source is its URL or its data.
func (r *Request) image(source, detail value) {
	r.media += int64(len(source.raw()))
	text := source.bytes()
	found := Image{Detail: detail.text(), Remote: isURL(text), Message: len(r.messages)}
	if _, data, isDataURL := bytes.Cut(text, []byte(";base64,")); isDataURL {
		text = data
	}
	if config, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text))); err == nil && !found.Remote {
		found.Width = int64(config.Width)
		found.Height = int64(config.Height)
	}
	r.Images = append(r.Images, found)
}

func isURL(text []byte) bool {
	const scheme = "http"
	return bytes.EqualFold(text[:min(len(text), len(scheme))], []byte(scheme))
}
