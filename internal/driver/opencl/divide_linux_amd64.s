#include "textflag.h"

#define SI_CODE 8   // in siginfo_t
#define UC_RIP  168 // in ucontext_t

// The kernel calls this with the signal in DI, its siginfo_t in SI and the
// interrupted context in DX.
TEXT dispatch<>(SB), NOSPLIT|NOFRAME, $0
	CMPL SI_CODE(SI), $0
	JLE  golang             // sent by a process: not a fault
	MOVQ UC_RIP(DX), AX
	LEAQ runtime·text(SB), CX
	CMPQ AX, CX
	JCS  driver
	LEAQ runtime·etext(SB), CX
	CMPQ AX, CX
	JCC  driver

golang:
	MOVQ ·goDivision(SB), AX
	JMP  AX

driver:
	MOVQ ·driverDivision(SB), AX
	JMP  AX

// func divisionHandler() uintptr
TEXT ·divisionHandler(SB), NOSPLIT, $0-8
	LEAQ dispatch<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
