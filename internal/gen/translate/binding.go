package translate

import "go/types"

// A binding gives type parameters their arguments.
type binding map[*types.TypeParam]types.Type

func bind(params *types.TypeParamList, args []types.Type) binding {
	b := make(binding)
	for i := range params.Len() {
		b[params.At(i)] = args[i]
	}
	return b
}

// apply returns t with arguments in the place of type parameters.
func (b binding) apply(t types.Type) types.Type {
	if len(b) == 0 {
		return t
	}
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return b[t]
	case *types.Pointer:
		return types.NewPointer(b.apply(t.Elem()))
	case *types.Slice:
		return types.NewSlice(b.apply(t.Elem()))
	case *types.Array:
		return types.NewArray(b.apply(t.Elem()), t.Len())
	case *types.Struct:
		var fields []*types.Var
		for v := range t.Fields() {
			fields = append(fields, types.NewField(v.Pos(), v.Pkg(), v.Name(), b.apply(v.Type()), v.Embedded()))
		}
		return types.NewStruct(fields, nil)
	case *types.Named:
		if t.TypeArgs().Len() > 0 {
			instance, _ := types.Instantiate(nil, t.Origin(), b.applyAll(t.TypeArgs()), false) // fails only if it validates
			return instance
		}
	}
	return t
}

func (b binding) applyAll(list *types.TypeList) []types.Type {
	var applied []types.Type
	for t := range list.Types() {
		applied = append(applied, b.apply(t))
	}
	return applied
}
