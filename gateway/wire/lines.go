package wire

import "crypto/sha256"

// MessageDigest identifies one message of the conversation, whatever came before it.
func (r *Request) MessageDigest(at int) Digest {
	message := canonical{Hash: sha256.New()}
	message.message(r.messages[at].value)
	return message.digest()
}
