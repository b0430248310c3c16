// Package static embeds the panel's stylesheets, script, fonts and icons.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed *.css *.js *.svg lib
var files embed.FS

// Sprite has every icon. It goes inline in each page, where the content security policy allows it.
//
//go:embed lib/lucide.svg
var Sprite string

// Prefix is the path under which the files are served.
const Prefix = "/static/"

// version changes with any file, so a browser may keep each address for good.
var version = fingerprint()

func fingerprint() string {
	hash := sha256.New()
	// Reading an embedded file can't fail.
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(name)
		hash.Write(content)
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

// URL returns a file's address.
func URL(name string) string { return Prefix + version + "/" + name }

// Serve answers a request under Prefix. While nodes of two versions run side by side, a request
// for the other version's file gets this one's, but only for now.
func Serve(w http.ResponseWriter, r *http.Request) {
	asked, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Prefix), "/")
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	if asked == version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, name)
}
