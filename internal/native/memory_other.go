//go:build !unix && !windows

package native

import "errors"

func executable([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
