package prefix

import "github.com/sluice/sluice/kernel"

//sluice:kernel name=newMove
func move(i kernel.Index, from kernel.In[int], to kernel.Out[int]) { to[i] = from[i] }
