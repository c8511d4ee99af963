package fake

import "slices"

// A graph must be a chain.
type graph struct {
	uses
	nodes []graphNode
}

type graphNode struct {
	handle, function uintptr
	work             *work
}

// An instance has a copy of its graph's nodes.
type instance struct {
	uses
	graph uintptr
	nodes []graphNode
}

var graphFunctions = []function{
	{"cuGraphCreate", currentContext, func(l *Library, a args) Status { return l.create(a[0], new(graph)) }},
	{"cuGraphDestroy", currentContext, destroy[graph]},
	{"cuGraphAddKernelNode", currentContext, (*Library).addNode},
	{"cuGraphInstantiateWithFlags", currentContext, func(l *Library, a args) Status {
		if g := find[graph](l, a[1]); g != nil {
			return l.create(a[0], &instance{graph: a[1], nodes: slices.Clone(g.nodes)})
		}
		return invalidHandle
	}},
	{"cuGraphExecDestroy", currentContext, destroy[instance]},
	{"cuGraphExecKernelNodeSetParams", currentContext, (*Library).setNode},
	{"cuGraphLaunch", currentContext, (*Library).launchGraph},
}

// node reads a CUDA_KERNEL_NODE_PARAMS_v1.
func (l *Library) node(handle, params uintptr) graphNode {
	p := read[struct {
		Function          uintptr
		Grid, Block       [3]int32
		Shared            uint32
		Parameters, Extra uintptr
	}](params)
	ints := func(v [3]int32) [3]int { return [3]int{int(v[0]), int(v[1]), int(v[2])} }
	return graphNode{handle, p.Function, l.prepare(p.Function, ints(p.Grid), ints(p.Block), p.Parameters)}
}

func (l *Library) addNode(a args) Status {
	g := find[graph](l, a[1])
	if g == nil {
		return invalidHandle
	}
	if n := len(g.nodes); int(a[3]) != min(n, 1) || n > 0 && read[uintptr](a[2]) != g.nodes[n-1].handle {
		return l.violate(InvalidValue, "a node does not follow the one before it")
	}
	l.handles++
	node := l.node(l.handles, a[4])
	if node.work == nil {
		return InvalidValue
	}
	g.nodes = append(g.nodes, node)
	return put(a[0], node.handle)
}

func (l *Library) setNode(a args) Status {
	in := find[instance](l, a[0])
	if in == nil || find[graph](l, in.graph) == nil {
		return invalidHandle
	}
	i, node := slices.IndexFunc(in.nodes, func(n graphNode) bool { return n.handle == a[1] }), l.node(a[1], a[2])
	if i < 0 || node.work == nil || node.function != in.nodes[i].function {
		return l.violate(InvalidValue, "node %#x cannot be changed so", a[1])
	}
	in.nodes[i] = node
	return success
}

func (l *Library) launchGraph(a args) Status {
	in, s := find[instance](l, a[0]), l.stream(a[1])
	if in == nil || s == nil {
		return invalidHandle
	}
	for _, n := range in.nodes {
		for _, o := range n.work.needs {
			if m, ok := o.(*allocation); ok && l.holder(m.address, 0) != m {
				return l.violate(InvalidValue, "a graph refers to memory that has been freed")
			}
		}
		if find[kernel](l, n.function) == nil {
			return invalidHandle
		}
		s.add(work{do: n.work.do, needs: append(slices.Clone(n.work.needs), in)})
	}
	return success
}
