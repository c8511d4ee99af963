// Mathgen translates package kmath into IR, and writes it to the file that it is given.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/gen/translate"
)

func main() {
	log.SetFlags(0)
	src, err := source.Load(".", source.Module+"kernel/kmath")
	if err != nil {
		log.Fatal(err)
	}
	funcs, fault := translate.Library(src)
	if fault != nil {
		log.Fatalf("%v: %s", src.Fset.Position(fault.Pos), fault.Text)
	}
	texts := []string{"Code generated from package kmath by mathgen. DO NOT EDIT.\n"}
	for _, f := range funcs {
		texts = append(texts, f.String())
	}
	if err := os.WriteFile(os.Args[1], []byte(strings.Join(texts, "\n")), 0o666); err != nil {
		log.Fatal(err)
	}
}
