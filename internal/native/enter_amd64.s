//go:build !purego && !race

#include "funcdata.h"

// func enter(code *byte, frame *int64) int
//
// It has a frame so that the assembler gives it a check of the stack, and saves BP.
TEXT ·enter(SB), 0, $8-24
	NO_LOCAL_POINTERS
	MOVQ (TLS), R14
	MOVQ code+0(FP), AX
	MOVQ frame+8(FP), BX
	CALL AX
	MOVQ AX, ret+16(FP)
	RET
