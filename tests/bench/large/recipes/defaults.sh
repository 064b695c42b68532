#!/bin/bash
# What a recipe may leave out. These suit a program that answers each line of its input with a lap, and ends at ".quit".

prepare() {
    :
}

lap() {
    ask lap
}

quit() {
    echo .quit 1<>in
}

transactions() {
    echo null
}
