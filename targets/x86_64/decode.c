#include "targets/x86_64/decode.h"

#include <capstone/capstone.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <string.h>

static bool is_rip_relative(uint8_t modrm)
{
    return (modrm & 0xc7) == 0x05;
}

/* Capstone 4 lacks much of AVX-512, and misreads some of the rest. No VEX or EVEX instruction branches. */
static size_t vector_modrm_offset(uint8_t first)
{
    return first == 0xc5 ? 3 : first == 0xc4 ? 4 : first == 0x62 ? 5 : 0;
}

static bool decode_with_llvm(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    static LLVMDisasmContextRef context;
    if (!context) {
        LLVMInitializeX86TargetInfo();
        LLVMInitializeX86TargetMC();
        LLVMInitializeX86Disassembler();
        context = LLVMCreateDisasm("x86_64-linux-gnu", NULL, 0, NULL, NULL);
    }
    char text[128];
    size_t modrm = vector_modrm_offset(*bytes);
    instruction->size = LLVMDisasmInstruction(context, (uint8_t *)bytes, size, 0, text, sizeof text);
    instruction->effect = modrm ? EFFECT_OTHER : EFFECT_PINNED;
    if (modrm && modrm < instruction->size) {
        instruction->displacement = is_rip_relative(bytes[modrm]) ? modrm + 1 : 0;
        instruction->touches_memory = bytes[modrm] < 0xc0;
    }
    return instruction->size > 0;
}

/* -1 for anything but a general register of 32 or 64 bits. */
static int register_number(x86_reg reg)
{
    static const x86_reg low[][2] = {{X86_REG_RAX, X86_REG_EAX}, {X86_REG_RCX, X86_REG_ECX},
                                     {X86_REG_RDX, X86_REG_EDX}, {X86_REG_RBX, X86_REG_EBX},
                                     {X86_REG_RSP, X86_REG_ESP}, {X86_REG_RBP, X86_REG_EBP},
                                     {X86_REG_RSI, X86_REG_ESI}, {X86_REG_RDI, X86_REG_EDI}};
    for (int i = 0; i < (int)COUNT_OF(low); i++) {
        if (reg == low[i][0] || reg == low[i][1])
            return i;
        if (reg == (x86_reg)(X86_REG_R8 + i) || reg == (x86_reg)(X86_REG_R8D + i))
            return i + (int)COUNT_OF(low);
    }
    return -1;
}

static uint16_t register_bits(x86_reg reg)
{
    if (reg == X86_REG_INVALID || reg == X86_REG_RIP)
        return 0;
    return register_number(reg) < 0 ? UINT16_MAX : 1 << register_number(reg);
}

static bool zeroes_itself(const cs_insn *decoded)
{
    const cs_x86_op *operands = decoded->detail->x86.operands;
    unsigned id = decoded->id;
    return (id == X86_INS_XOR || id == X86_INS_XORPS || id == X86_INS_XORPD || id == X86_INS_PXOR) &&
           operands[0].type == X86_OP_REG && operands[1].type == X86_OP_REG &&
           operands[0].reg == operands[1].reg;
}

static uint16_t registers_read(const cs_insn *decoded)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    unsigned id = decoded->id;
    if (id == X86_INS_NOP || zeroes_itself(decoded))
        return 0;
    bool overwrites = id == X86_INS_LEA || id == X86_INS_MOV || id == X86_INS_MOVABS || id == X86_INS_MOVZX ||
                      id == X86_INS_MOVSX || id == X86_INS_MOVSXD;
    uint16_t bits =
        id == X86_INS_SHL || id == X86_INS_SHR || id == X86_INS_SAR ? register_bits(X86_REG_RCX) : 0;
    for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count; operand++)
        if (operand->type == X86_OP_MEM)
            bits |= register_bits(operand->mem.base) | register_bits(operand->mem.index);
        else if (operand->type == X86_OP_REG && !(overwrites && operand == x86->operands))
            bits |= register_bits(operand->reg);
    return bits;
}

static bool in_group(const cs_insn *decoded, uint8_t group)
{
    return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static enum effect jump_effect(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    if (x86->operands[0].type != X86_OP_IMM)
        return EFFECT_INDIRECT_JUMP;
    instruction->value = x86->operands[0].imm;
    uint8_t opcode = x86->opcode[0] == 0x0f ? x86->opcode[1] - 0x10 : x86->opcode[0];
    instruction->condition = opcode & 0x0f;
    return decoded->id == X86_INS_JMP ? EFFECT_JUMP : opcode >> 4 == 7 ? EFFECT_BRANCH : EFFECT_LOOP;
}

static enum effect effect_of(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_x86_op *operands = decoded->detail->x86.operands;
    if (in_group(decoded, CS_GRP_CALL) || in_group(decoded, CS_GRP_INT) || decoded->id == X86_INS_UD2)
        return EFFECT_PINNED;
    if (in_group(decoded, CS_GRP_JUMP) || in_group(decoded, CS_GRP_BRANCH_RELATIVE))
        return jump_effect(decoded, instruction);
    if (instruction->touches_memory)
        return EFFECT_OTHER;
    int reg =
        decoded->detail->x86.op_count && operands->type == X86_OP_REG ? register_number(operands->reg) : -1;
    instruction->reg = (uint8_t)reg;
    switch (decoded->id) {
    case X86_INS_ENDBR64:
        return EFFECT_LANDING;
    case X86_INS_NOP:
    case X86_INS_TEST:
    case X86_INS_CMP:
        return EFFECT_NONE;
    case X86_INS_XORPS:
    case X86_INS_XORPD:
    case X86_INS_PXOR:
        return zeroes_itself(decoded) ? EFFECT_CLEAR : EFFECT_OTHER;
    case X86_INS_PUSH:
        return reg >= 0 && reg != RSP ? EFFECT_PUSH : EFFECT_OTHER;
    case X86_INS_SUB:
        if (reg == RSP && operands[0].size == 8 && operands[1].type == X86_OP_IMM && operands[1].imm > 0 &&
            operands[1].imm < INT32_MAX / 64) {
            instruction->value = operands[1].imm;
            return EFFECT_ALLOCATE;
        }
        __attribute__((fallthrough));
    case X86_INS_ADD:
    case X86_INS_AND:
    case X86_INS_OR:
    case X86_INS_XOR:
    case X86_INS_SHL:
    case X86_INS_SHR:
    case X86_INS_SAR:
    case X86_INS_LEA:
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
        return reg >= 0 && reg != RSP ? EFFECT_SET : EFFECT_OTHER;
    default:
        return EFFECT_OTHER;
    }
}

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction)
{
    static csh capstone;
    static cs_insn *decoded;
    if (!decoded) {
        cs_open(CS_ARCH_X86, CS_MODE_64, &capstone);
        cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
        decoded = cs_malloc(capstone);
    }
    *instruction = (struct instruction){0};
    const uint8_t *next = bytes;
    size_t left = size;
    if (!size)
        return false;
    /* Capstone also takes ud1, with which sanitizers and -ftrapv trap, to have no operands. */
    if (vector_modrm_offset(*bytes) || !cs_disasm_iter(capstone, &next, &left, &address, decoded) ||
        memcmp(decoded->detail->x86.opcode, "\x0f\xb9", 2) == 0)
        return decode_with_llvm(bytes, size, instruction);
    const cs_x86 *x86 = &decoded->detail->x86;
    bool movable = true;
    instruction->size = decoded->size;
    for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count; operand++) {
        if (operand->type != X86_OP_MEM)
            continue;
        instruction->touches_memory = decoded->id != X86_INS_LEA && decoded->id != X86_INS_NOP;
        if (operand->mem.base == X86_REG_RIP || operand->mem.base == X86_REG_EIP) {
            size_t modrm = x86->encoding.modrm_offset;
            movable = operand->mem.base == X86_REG_RIP && modrm && modrm + sizeof(int32_t) < decoded->size &&
                      is_rip_relative(bytes[modrm]);
            instruction->displacement = movable ? modrm + 1 : 0;
        }
    }
    instruction->reads = registers_read(decoded);
    instruction->effect = effect_of(decoded, instruction);
    if (!movable)
        instruction->effect = EFFECT_PINNED;
    return true;
}
