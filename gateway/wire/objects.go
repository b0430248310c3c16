package wire

import "bytes"

func (r *Request) refer(id value) {
	if id.isString() {
		r.Refers = append(r.Refers, Reference{ID: id.text()})
	}
}

func (r *Request) recall(id value) {
	if id.isString() {
		r.Refers = append(r.Refers, Reference{ID: id.text(), Recalled: true})
	}
}

// referWithin finds the provider-side objects anywhere in a tool's settings or in what it returned.
func (r *Request) referWithin(v value) {
	for child := range v.children() {
		objectIDs(child, r.refer)
		r.referWithin(child)
	}
}

// madeWithin finds the objects that hosted tools made, which become the tenant's. It looks only where the
// provider writes: a reply also repeats the caller's metadata, and a model writes its tools' input as it is told.
func (r *Reply) madeWithin(v value) {
	for child := range v.children() {
		objectIDs(child, r.recordObjectID)
		switch string(child.key()) {
		case "", "response", "output", "item", "part", "outputs", "results", "environment", "annotations", "annotation",
			"message", "content", "content_block", "delta", "citations", "citation":
			r.madeWithin(child)
		}
	}
}

// objectIDs returns the ids in a member that names provider-side objects.
func objectIDs(member value, found func(id value)) {
	switch string(bytes.ToLower(member.key())) {
	case "file_id", "container_id", "container", "skill_id":
		found(member)
	case "file_ids", "vector_store_ids":
		for id := range member.children() {
			found(id)
		}
	}
}
