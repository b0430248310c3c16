package handlers

// Editors keeps an action, or a page that is nothing but a form, from read-only admins.
func Editors(handler Handler) Handler {
	return func(r *Request) error {
		if err := r.Actor.RefuseReadOnlyAdmin(); err != nil {
			return err
		}
		return handler(r)
	}
}

// lockingForms makes a page show a read-only admin its values without its controls.
func lockingForms(handler Handler) Handler {
	return func(r *Request) error {
		r.Locked = r.Actor.IsReadOnlyAdmin()
		return handler(r)
	}
}

// ownAccount adds a page or an action about the viewer's own account, which read-only admins may use too.
func (p *Panel) ownAccount(method, path string, handler Handler) {
	p.public(method, path, signedIn(handler))
}
