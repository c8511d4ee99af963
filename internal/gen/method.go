package gen

import (
	"fmt"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/gen/translate"
)

// method writes the translation of a method that a ready-made command needs. One that cannot be
// translated is no fault, since the command still runs on the host. It gets a note.
func (o *output) method(m source.Method) {
	ir, used, fault := translate.Method(o.Program, o.Pkg.Types, m)
	var manifest string
	if fault == nil {
		var err error
		if manifest, err = o.MethodManifest(o.File, m, used); err == nil {
			err = ir.Verify()
		}
		if err != nil {
			fault = source.Errorf(m.Use, "%v", err)
		}
	}
	if fault != nil {
		o.notes = append(o.notes, fmt.Sprintf("%v: %s.%s is not translated, and runs only as Go: %s",
			o.position(fault.Pos), source.Describe(m.Receiver), m.Obj.Name(), fault.Text))
		return
	}
	o.printf("var _ = %s.Method[%s](%q, `\n%s`, `\n%s`)\n\n", o.Import(source.Module+"kernel/abi"), o.typeName(m.Receiver), m.Obj.Name(), ir, manifest)
}
