// Modzip packs the checkout's last commit as a module zip, in a folder that the go
// command can use as a module proxy.
//
//	go run ./internal/modzip DIR VERSION
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage, at the root of the checkout: go run ./internal/modzip DIR VERSION")
		os.Exit(2)
	}
	if err := pack(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "modzip:", err)
		os.Exit(1)
	}
}

func pack(proxy, version string) error {
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	mod, err := os.ReadFile("go.mod")
	if err != nil {
		return err
	}
	m := module.Version{Path: modfile.ModulePath(mod), Version: version}
	var archive bytes.Buffer
	if err := zip.CreateFromVCS(&archive, m, root, "HEAD", ""); err != nil {
		return err
	}
	dir := filepath.Join(proxy, filepath.FromSlash(m.Path), "@v")
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(dir, name), data, 0o666) }
	return errors.Join(
		os.MkdirAll(dir, 0o777),
		write(version+".zip", archive.Bytes()),
		write(version+".mod", mod),
		write(version+".info", fmt.Appendf(nil, "{\"Version\":%q}\n", version)),
		write("list", []byte(version+"\n")),
	)
}
