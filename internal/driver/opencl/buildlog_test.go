package opencl

import "testing"

func TestABuildLogFollowsLineDirectivesExactlyOnce(t *testing.T) {
	const source = "int before;\n#line 1\nint a;\nint b;\n\tfirst++;\nint inserted;\n # line 4\n\tsecond++;\n"
	for name, c := range map[string]struct{ log, want string }{
		"after each directive": {
			"<kernel>:5:2: error: first\n        first++;\n        ^\n<kernel>:8:2: error: second\n        second++;\n",
			"<kernel>:3:2: error: first\n        first++;\n        ^\n<kernel>:4:2: error: second\n        second++;\n",
		},
		"with no quotation":           {"<kernel>:8:2: error: 5:2", "<kernel>:4:2: error: 5:2"},
		"before the first directive":  {log: "<kernel>:1:5: note: here\nint before;"},
		"already right":               {log: "<kernel>:3:1: warning: unquoted\n<kernel>:4:2: error: second\n        second++;"},
		"already right, with margins": {log: "<kernel>:4:2: error: second\n    4 |         second++;"},
		"from another compiler":       {log: "error: /tmp/a.cl:4:2: second"},
		"outside the source":          {log: "<kernel>:0:1: note\n<kernel>:99:1: note"},
	} {
		if c.want == "" {
			c.want = c.log
		}
		if got := renumber(c.log, source); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}
